//! Which slots of an `AppendOnlyMap` a task's keys fill, for data with few enough keys to list.
//! Spark's estimate of such a map is off by the same amount in every run, as it is here. It departs
//! in inserting the keys in order of rank, which moves only those that collide.

use crate::keys::hash::murmur3_int;
use std::cell::RefCell;
use std::rc::Rc;

pub struct MapSlots {
    hashes: Rc<[u32]>,
    /// For the last capacity asked about, the place in `hashes` of each slot's key.
    table: RefCell<Vec<u32>>,
}

impl MapSlots {
    pub fn new(hashes: Rc<[u32]>) -> Self {
        Self { hashes, table: RefCell::default() }
    }

    /// Whether the map has so many of the keys that it hardly matters which came first.
    pub fn decides(&self, keys: f64) -> bool {
        keys >= 0.5 * self.hashes.len() as f64
    }

    /// How many of these positions are taken once the map has `keys` keys.
    pub fn taken(&self, positions: impl Iterator<Item = u64>, capacity: u64, keys: f64) -> f64 {
        let mut table = self.table.borrow_mut();
        if table.len() as u64 != capacity {
            *table = vec![u32::MAX; capacity as usize];
            let mask = table.len() - 1;
            for (place, &hash) in (0..).zip(self.hashes.iter()).take((0.7 * capacity as f64) as usize) {
                let (mut position, mut stride) = (murmur3_int(hash, 0) as usize & mask, 1);
                while table[position] != u32::MAX {
                    (position, stride) = ((position + stride) & mask, stride + 1);
                }
                table[position] = place;
            }
        }
        positions.filter(|&position| f64::from(table[position as usize]) < keys).count() as f64
    }
}
