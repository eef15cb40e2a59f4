//! A resource whose rate is split evenly among its users: a node's cores, disk or link.
//!
//! All users advance at the same rate, so one running counter of the work done for each stands
//! for them all, and a user is finished when the counter reaches its mark.

use super::Time;

pub struct SharedResource<U> {
    per_ns: f64,
    most_for_one_per_ns: f64,
    done_for_each: f64,
    updated: Time,
    /// Sorted with the next to finish last.
    users: Vec<(f64, U)>,
    /// Changes whenever the next completion does, which makes earlier wake-ups stale.
    pub stamp: u32,
}

impl<U: Copy + PartialEq> SharedResource<U> {
    pub fn new(per_ns: f64, most_for_one_per_ns: f64) -> Self {
        Self { per_ns, most_for_one_per_ns, done_for_each: 0.0, updated: 0, users: Vec::new(), stamp: 0 }
    }

    fn rate_for_each(&self) -> f64 {
        (self.per_ns / self.users.len() as f64).min(self.most_for_one_per_ns)
    }

    fn catch_up(&mut self, now: Time) {
        if self.users.is_empty() {
            self.done_for_each = 0.0;
        } else {
            self.done_for_each += (now - self.updated) as f64 * self.rate_for_each();
        }
        self.updated = now;
        self.stamp = self.stamp.wrapping_add(1);
    }

    pub fn join(&mut self, now: Time, user: U, amount: f64) {
        self.catch_up(now);
        let mark = self.done_for_each + amount;
        let place = self.users.partition_point(|&(other, _)| other > mark);
        self.users.insert(place, (mark, user));
    }

    /// Whether the user was there.
    pub fn leave(&mut self, now: Time, user: U) -> bool {
        let place = self.users.iter().position(|&(_, other)| other == user);
        if let Some(place) = place {
            self.catch_up(now);
            self.users.remove(place);
        }
        place.is_some()
    }

    /// The delay from the last change until the next user finishes.
    pub fn next_delay(&self) -> Option<Time> {
        let &(mark, _) = self.users.last()?;
        Some(((mark - self.done_for_each) / self.rate_for_each()).ceil() as Time)
    }

    /// Removes the user whose time has come.
    pub fn finish_next(&mut self, now: Time) -> Option<U> {
        self.catch_up(now);
        self.users.pop().map(|(_, user)| user)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    /// The obvious algorithm: step time and subtract from everybody.
    fn finish_times_by_ticks(arrivals: &[(Time, f64)], per_ns: f64) -> Vec<Time> {
        let mut left: Vec<f64> = arrivals.iter().map(|a| a.1).collect();
        let mut ends = vec![0; left.len()];
        for now in 0.. {
            let active: Vec<usize> = (0..left.len()).filter(|&i| arrivals[i].0 <= now && left[i] > 0.0).collect();
            for &i in &active {
                left[i] -= (per_ns / active.len() as f64).min(1.0);
                ends[i] = now + 1;
            }
            if left.iter().all(|&amount| amount <= 0.0) {
                break;
            }
        }
        ends
    }

    #[test]
    fn the_running_counter_agrees_with_ticking_every_user() {
        for seed in 0..20 {
            let mut draws = Xoshiro256PlusPlus::seed_from_u64(seed);
            let arrivals: Vec<(Time, f64)> =
                (0..8).map(|i| (i * 300, 100.0 + 2000.0 * draws.random::<f64>())).collect();
            let expected = finish_times_by_ticks(&arrivals, 2.0);
            let mut resource = SharedResource::new(2.0, 1.0);
            let (mut now, mut next) = (0, 0);
            loop {
                let finish = resource.next_delay().map(|delay| now + delay);
                match (arrivals.get(next), finish) {
                    (Some(&(at, amount)), _) if finish.is_none_or(|finish| at < finish) => {
                        now = at;
                        resource.join(now, next, amount);
                        next += 1;
                    }
                    (_, Some(finish)) => {
                        now = finish;
                        let user = resource.finish_next(now).unwrap();
                        assert!(now.abs_diff(expected[user]) <= 8, "seed {seed}, user {user}");
                    }
                    _ => break,
                }
            }
        }
    }
}
