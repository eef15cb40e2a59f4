use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

fn hash_sources(path: &Path, hasher: &mut DefaultHasher) {
    let mut inside = Vec::from_iter(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
    inside.sort();
    inside.iter().for_each(|path| hash_sources(path, hasher));
    std::fs::read(path).ok().hash(hasher);
}

fn main() {
    // The program embeds these folders whole, and Cargo cannot see a new file in them by itself.
    for folder in ["lessons", "logs", "scenarios", "web"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    // `fleet` keeps its work between runs, and other code would not have done the same work.
    let mut hasher = DefaultHasher::new();
    for folder in ["crates", "src"].map(Path::new).into_iter().filter(|folder| folder.is_dir()) {
        println!("cargo::rerun-if-changed={}", folder.display());
        hash_sources(folder, &mut hasher);
    }
    println!("cargo::rustc-env=SHUFFLESIM_BUILD={}+{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());
}
