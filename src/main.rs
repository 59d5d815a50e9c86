//! memgap shows both views of a Kubernetes container's memory, and what Kubernetes will do about them.
//!
//! Data flows one way. The sources are `cgroup` and `cluster`, which `survey` and `gather` bring together.
//! The arithmetic is in `memory` and `hpa`. The outputs are `metrics`, `web` and `report`.

mod cgroup;
mod cli;
mod cluster;
mod gather;
mod hpa;
mod memory;
mod metrics;
mod report;
mod survey;
mod web;

fn main() -> std::process::ExitCode {
    cli::main()
}

/// The same cases on every run, unless PROPTEST_RNG_SEED asks for others.
#[cfg(test)]
fn seeded_properties() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};

    let mut config = Config { failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(10078);
    }
    config
}
