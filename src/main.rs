//! memgap shows both views of a Kubernetes container's memory, and what Kubernetes will do about them.
//!
//! A folder imports only from those before it in this list: `model`, `memory`, `hpa`, `sources`, `past`, `report`,
//! `exporter`, `inputs`, `commands`.

mod commands;
mod exporter;
mod hpa;
mod inputs;
mod memory;
mod model;
mod past;
mod report;
mod sources;

fn main() -> std::process::ExitCode {
    commands::main()
}

/// The same cases on every run, unless PROPTEST_RNG_SEED asks for others.
#[cfg(test)]
fn seeded_properties() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};

    let mut config = Config {
        failure_persistence: None,
        ..Config::default()
    };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(10078);
    }
    config
}
