//! Why a new executor is slow: it loads classes, generates code, and interprets what the JIT has
//! not yet compiled. It departs from the JVM in learning by kind of operator, not by method.

use super::Env;
use super::executor::Executor;
use crate::engine::{Time, from_seconds};
use crate::plan::Part;

/// Past this many time constants an operator counts as compiled.
const COMPILED: f64 = 8.0;

impl Executor {
    /// Loads what a task needs. Gives the time for which it must wait, and the part of that which
    /// Spark counts as deserializing and not as running.
    pub fn load_classes(&mut self, stage: usize, part: &Part, now: Time, env: &Env) -> (Time, Time) {
        if !self.last_stages.contains(&stage) {
            let profile = env.profile;
            let mut seconds =
                profile.stage_load_s + if self.practised_ns.is_empty() { profile.first_task_s } else { 0.0 };
            self.deserializing_until =
                self.loading_until.max(now).saturating_add(from_seconds(seconds / profile.cpu_speed));
            seconds += if part.is_sql { profile.first_stage_s } else { 0.0 };
            for node in &part.nodes {
                if self.practised_ns.iter().all(|entry| entry.0 != node.spec.name()) {
                    self.practised_ns.push((node.spec.name(), 0.0));
                    seconds += if node.spec.is_light() { 0.0 } else { profile.first_operator_s };
                }
            }
            self.heap.stage_garbage_bytes = 0.0;
            self.last_stages = [stage, self.last_stages[0]];
            self.loading_until = self.loading_until.max(now).saturating_add(from_seconds(seconds / profile.cpu_speed));
        }
        (self.loading_until.saturating_sub(now), self.deserializing_until.saturating_sub(now))
    }

    /// Where this kind of operator's practice is counted.
    pub fn practice_of(&mut self, name: &'static str) -> usize {
        self.practised_ns.iter().position(|entry| entry.0 == name).unwrap_or_else(|| {
            self.practised_ns.push((name, 0.0));
            self.practised_ns.len() - 1
        })
    }

    /// What this much work of one kind of operator takes beyond its compiled time, or `None` if it is compiled.
    pub fn practise(&mut self, kind: usize, work_ns: f64, env: &Env) -> Option<f64> {
        let (constant_ns, done_ns) = (env.profile.jit_work_s * 1e9, &mut self.practised_ns[kind].1);
        if *done_ns >= COMPILED * constant_ns {
            return None;
        }
        let before = (-*done_ns / constant_ns).exp();
        *done_ns += work_ns;
        Some(env.profile.jit_slowdown * constant_ns * before * -(-work_ns / constant_ns).exp_m1())
    }
}
