//! The `crs` program.

fn main() -> std::process::ExitCode {
    crs::main(crs::Registry::builtin())
}
