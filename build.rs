// The program embeds these folders whole, and Cargo cannot see a new file in them by itself.
fn main() {
    println!("cargo::rerun-if-changed=lessons");
    println!("cargo::rerun-if-changed=scenarios");
}
