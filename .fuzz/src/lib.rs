//! memgap's parsers, at the paths that they have in its own crate, which has no public items.

#[path = "../../src/model"]
pub mod model {
    pub mod cgroup;
    pub mod quantity;
    pub mod units;
}

#[path = "../../src/sources"]
pub mod sources {
    pub mod cgroup {
        pub mod error;
        pub mod name;
        pub mod stat;
    }
}
