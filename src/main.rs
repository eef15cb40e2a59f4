fn main() -> std::process::ExitCode {
    shufflesim::cli::main()
}
