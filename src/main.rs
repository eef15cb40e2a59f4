fn main() -> std::process::ExitCode {
    shufflesim::cli::main(std::env::args_os().collect()).into()
}
