//! A `crs` that offers one feature more.

mod headline;

fn main() -> std::process::ExitCode {
    let registry = crs::Registry::builtin().with(headline::Headline);
    crs::main(registry)
}
