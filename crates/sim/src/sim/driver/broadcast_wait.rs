//! A job's wait for its broadcasts. Mirrors `BroadcastExchangeExec.doExecuteBroadcast`, whose clock
//! also covers the stages before the broadcast. It departs in starting the clock anew whenever any
//! of the job's broadcasts is collected, where Spark waits for them in a fixed order.

use super::{Driver, DriverEvent};
use crate::plan::Output;
use crate::result::FailureKind;
use crate::sim::fault::{Fault, Reach};

impl Driver<'_> {
    /// How many of the job's broadcasts are collected, and the first that is not.
    fn broadcasts(&self, job: usize) -> (u32, Option<usize>) {
        let is_broadcast = |&stage: &usize| matches!(self.plan.stages[stage].output, Output::Broadcast(_));
        let stages = self.plan.jobs[job].stages.clone().filter(is_broadcast);
        let (done, open): (Vec<_>, Vec<_>) = stages.partition(|&stage| self.outputs.stages[stage].is_complete());
        (done.len() as u32, open.first().copied())
    }

    pub(super) fn await_broadcasts(&mut self, job: usize) {
        if let Some(timeout_s) = self.env.settings.broadcast_timeout_s
            && let (done, Some(_)) = self.broadcasts(job)
        {
            self.after_seconds(timeout_s, DriverEvent::BroadcastTimeout { job: job as u32, done });
        }
    }

    pub(super) fn time_out_broadcast(&mut self, job: usize, done_before: u32) {
        let (done, Some(stage)) = self.broadcasts(job) else { return };
        if done == done_before && self.running_jobs.contains(&job) {
            let seconds = self.env.settings.broadcast_timeout_s.unwrap_or_default();
            let message = format!(
                "org.apache.spark.SparkException: Could not execute broadcast in {seconds} secs. You can increase the timeout for broadcasts via spark.sql.broadcastTimeout or disable broadcast join by setting spark.sql.autoBroadcastJoinThreshold to -1"
            );
            let cause = format!("The table to broadcast was not ready after {seconds} s.");
            self.fail_driver(stage, *Fault::new(FailureKind::BroadcastTimeout, Reach::Task, message, cause));
        }
    }
}
