//! A large cluster by a few of its nodes, for searches that need hundreds of runs. Those nodes get
//! their share of each stage's tasks, and its heaviest ones; every other task is taken to be like
//! one of that share. Nothing in Spark corresponds to this.

use super::Driver;
use crate::plan::{Plan, PlannedStage, Spec};
use crate::sim::Env;

const KEPT_EXECUTORS: u32 = 8;
/// Of the largest stage, so that its waves and its spread still show.
const LEAST_KEPT_TASKS: usize = 256;
const KEPT_HEAVIEST: usize = 2;

#[derive(Clone, Copy)]
pub struct Sampling {
    pub nodes: u32,
    /// How many executors each simulated one stands for; 1 in a whole run.
    pub weight: f64,
}

impl Sampling {
    pub fn of(env: &Env, plan: &Plan) -> Self {
        let (layout, nodes) = (&env.settings.layout, env.application.cluster.nodes);
        let executors = layout.executors_wanted.min(layout.executors_fit).max(1);
        let (on_a_node, most_tasks) =
            (executors.div_ceil(nodes), plan.stages.iter().map(PlannedStage::task_count).max());
        let most_weight = (most_tasks.unwrap_or(0) / LEAST_KEPT_TASKS).max(1) as u32;
        let kept_nodes = KEPT_EXECUTORS.max(executors.div_ceil(most_weight)).div_ceil(on_a_node);
        match f64::from(executors) / f64::from(kept_nodes.saturating_mul(on_a_node)) {
            // The first node may hold fewer, beside the application master.
            weight if env.application.is_sampled && weight >= 2.0 => {
                Self { nodes: nodes.min(kept_nodes + u32::from(layout.executors_on_first_node < on_a_node)), weight }
            }
            _ => Self { nodes, weight: 1.0 },
        }
    }

    pub fn kept(self, executors: u32) -> u32 {
        (f64::from(executors) / self.weight - 1e-6).ceil() as u32
    }

    /// The same places in every stage, so that a cached block's reader is simulated if its writer was.
    pub fn is_usual(self, task: u32) -> bool {
        self.weight == 1.0 || self.kept(task + 1) > self.kept(task)
    }

    pub fn left_out(self, stage: &PlannedStage) -> Vec<u32> {
        if self.weight == 1.0 {
            return Vec::new();
        }
        let bytes = |task: &u32| {
            let (part, index) = stage.part_of(*task as usize);
            let feeds =
                part.nodes.iter().filter(|node| matches!(node.spec, Spec::Scan { .. } | Spec::ShuffleRead { .. }));
            let rows = feeds.map(|node| node.input.of(&part.tasks, index));
            rows.map(|rows| rows.bytes(rows.data.unsafe_row())).sum::<f64>()
        };
        let mut others: Vec<(f64, u32)> = (0..stage.task_count() as u32).map(|task| (bytes(&task), task)).collect();
        others.sort_by(|a, b| b.0.total_cmp(&a.0));
        let least_heavy_bytes = others.get(others.len() / 2).map_or(0.0, |median| 1.05 * median.0);
        let heavy = others.iter().take(KEPT_HEAVIEST).take_while(|task| task.0 > least_heavy_bytes).count();
        others[heavy..].iter().map(|task| task.1).filter(|&task| !self.is_usual(task)).collect()
    }
}

impl Driver<'_> {
    /// Counts the tasks that a finished stage left out, each as one that was simulated.
    pub(super) fn fill_in_left_out(&mut self, stage: usize) {
        let run = &mut self.stages[stage];
        let missing = self.plan.stages[stage].task_count().saturating_sub(run.samples.len());
        if self.sampling.weight == 1.0 || missing == 0 {
            return;
        }
        let mut usual = run.samples.clone();
        // A hot task stands only for itself.
        usual.sort_by(|a, b| a.duration_s.total_cmp(&b.duration_s));
        usual.truncate(usual.len().saturating_sub(KEPT_HEAVIEST).max(1));
        for sample in usual.into_iter().cycle().take(missing) {
            self.stages[stage].samples.push(sample);
            if self.failure.is_none() {
                self.take_task_result(stage, sample.metrics.result_bytes);
            }
        }
    }
}
