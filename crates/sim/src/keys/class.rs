//! A run of neighbouring ranks whose keys are all about the same size.

/// Each key's rows come as `draws` independent arrivals of `rows_per_draw` rows.
#[derive(Clone, Copy, Debug)]
pub struct KeyClass {
    pub first_rank: u64,
    pub ranks: u64,
    /// Each rank stands for this many keys.
    pub salts: u32,
    /// The share of keys that can have rows at all; under 1 after a join that misses some.
    pub exists: f64,
    /// The mean for one key.
    pub draws: f64,
    /// The most draws that a key can have: infinite when each row draws its key, 1 for unique
    /// keys, and the number of map tasks after a partial aggregation.
    pub trials: f64,
    pub rows_per_draw: f64,
    /// Payloads in a row: more than one only in a list.
    pub items_per_row: f64,
}

impl KeyClass {
    pub fn drawn(first_rank: u64, ranks: u64, rows: f64) -> Self {
        let draws = rows / ranks as f64;
        Self {
            first_rank,
            ranks,
            salts: 1,
            exists: 1.0,
            draws,
            trials: f64::INFINITY,
            rows_per_draw: 1.0,
            items_per_row: 1.0,
        }
    }

    /// The same rows, in runs of this many.
    pub fn in_runs(self, rows: f64) -> Self {
        Self { draws: self.draws / rows, rows_per_draw: rows, ..self }
    }

    pub fn end_rank(&self) -> u64 {
        self.first_rank + self.ranks
    }

    pub fn keys(&self) -> f64 {
        self.ranks as f64 * f64::from(self.salts) * self.exists
    }

    pub fn rows_per_key(&self) -> f64 {
        self.draws * self.rows_per_draw
    }

    pub fn rows_per_rank(&self) -> f64 {
        f64::from(self.salts) * self.exists * self.rows_per_key()
    }

    pub fn rows(&self) -> f64 {
        self.ranks as f64 * self.rows_per_rank()
    }

    /// The chance that a key shows in this share of the rows.
    pub fn seen_in(&self, share: f64) -> f64 {
        let expected = self.draws * share;
        let seen = if share * self.trials <= 1.0 || expected < 1e-4 {
            expected.min(1.0)
        } else if expected > 20.0 {
            1.0
        } else if self.trials.is_infinite() {
            1.0 - (-expected).exp()
        } else {
            1.0 - (1.0 - self.draws / self.trials).max(0.0).powf(share * self.trials)
        };
        // Runs of under a row stand for keys that come in turn, and those are still no more than the rows.
        seen.min(expected * self.rows_per_draw)
    }

    pub fn scaled(mut self, factor: f64) -> Self {
        self.rows_per_draw *= factor;
        if self.rows_per_draw < 1.0 {
            self.draws *= self.rows_per_draw;
            self.rows_per_draw = 1.0;
        }
        self
    }

    /// Each row draws one of `ways` salts.
    pub fn salted(self, ways: u32) -> Self {
        let (draws, trials) = (self.rows_per_key() / f64::from(ways), self.trials * self.rows_per_draw);
        Self { salts: ways, draws, trials, rows_per_draw: 1.0, ..self }
    }

    pub fn unsalted(self) -> Self {
        let ways = f64::from(self.salts);
        Self { salts: 1, draws: self.draws * ways, trials: self.trials * ways, ..self }
    }

    /// One row for each key in each of `tasks` equal parts, which gathers the payloads if `lists`.
    pub fn combined(self, tasks: f64, lists: bool) -> Self {
        let draws = self.seen_in(1.0 / tasks) * tasks;
        let items_per_row = if lists && draws > 0.0 { self.rows_per_key() * self.items_per_row / draws } else { 1.0 };
        Self { draws, trials: tasks.min(self.trials), rows_per_draw: 1.0, items_per_row, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_the_rows_has_more_keys_than_rows() {
        for run in [0.01, 0.05, 0.9, 1.0, 30.0] {
            let class = KeyClass::drawn(0, 1000, 6000.0).in_runs(run);
            for share in [1e-6, 0.01, 0.1, 0.25, 1.0] {
                assert!(class.keys() * class.seen_in(share) <= class.rows() * share * 1.000001, "{run}, {share}");
            }
        }
        let in_turn = KeyClass::drawn(0, 1000, 6000.0).in_runs(0.01);
        assert_eq!([0.1, 0.25].map(|share| (1000.0 * in_turn.seen_in(share)).round()), [600.0, 1000.0]);
    }
}
