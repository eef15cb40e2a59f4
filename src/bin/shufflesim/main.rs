//! The command line and the playground. Both know only what the library offers.

mod cli;
mod serve;

fn main() -> std::process::ExitCode {
    cli::main()
}
