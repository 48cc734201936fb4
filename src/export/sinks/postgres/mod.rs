//! `type: postgres`.

use super::settings::Settings;
use super::store::{Batch, Delivery, Failure, Remedy, Store};

pub struct Postgres;

impl Postgres {
    pub fn new(_: &Settings) -> anyhow::Result<Self> {
        anyhow::bail!("this kind of sink is not built yet")
    }
}

impl Store for Postgres {
    fn send(&mut self, _: Batch) -> Result<Delivery, Failure> {
        Err(Failure::new(Remedy::Park, "this kind of sink is not built yet"))
    }
}
