//! The `crs` program.

fn main() -> std::process::ExitCode {
    crs::main(std::env::args_os(), &crs::Environment::current(), crs::Registry::builtin())
}
