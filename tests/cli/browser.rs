//! Runs tests/browser in headless Chromium, where that is installed.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

fn on_path(names: &[&str]) -> Option<PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH")?).collect();
    let places = |name| folders.iter().map(move |folder| folder.join(name));
    names.iter().flat_map(places).find(|path| path.is_file())
}

/// Node and Chromium, or what is missing.
fn tools(root: &Path) -> Result<(PathBuf, PathBuf), &'static str> {
    let chromium = (std::env::var_os("CHROMIUM").map(PathBuf::from))
        .or_else(|| on_path(&["chromium", "chromium-browser", "google-chrome"]))
        .ok_or("Chromium is not on PATH, and CHROMIUM is not set")?;
    let node = on_path(&["node"]).ok_or("Node.js is not on PATH")?;
    if !root.join("node_modules/playwright-core").is_dir() {
        return Err("`npm ci` has not been run");
    }
    Ok((node, chromium))
}

#[test]
fn the_playground_works_in_a_browser() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (node, chromium) = match tools(root) {
        Ok(tools) => tools,
        Err(missing) => {
            let in_ci = std::env::var("CI").is_ok_and(|value| value == "true");
            assert!(!in_ci, "CI must run the browser tests, but {missing}");
            // The test harness would swallow `eprintln!`.
            let notice = format!("\nSKIPPED the playground's browser tests: {missing}\n");
            std::io::stderr().write_all(notice.as_bytes()).unwrap();
            return;
        }
    };
    let output = Command::new(node)
        .args(["--test-reporter=spec", "tests/browser/playground.test.js"])
        .current_dir(root)
        .env("CHROMIUM", chromium)
        .env("SHUFFLESIM", env!("CARGO_BIN_EXE_shufflesim"))
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
}
