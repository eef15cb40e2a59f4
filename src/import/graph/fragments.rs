//! A plan's fragments, and the stages that ran them.

use super::operators::{is_exchange, plain};
use super::sql::{BROADCAST, CACHE, Queries};
use crate::import::log::{Metric, PlanNode, Stage};

pub(super) fn ends_fragment(node: &PlanNode) -> bool {
    let operator = plain(&node.name);
    is_exchange(operator) || [CACHE, BROADCAST].contains(&operator)
}

/// Subqueries are jobs of their own, and are imported from their RDDs.
pub(super) fn children(node: &PlanNode) -> impl Iterator<Item = &PlanNode> {
    node.children.iter().filter(|child| !child.name.contains("Subquery"))
}

/// The operators that run in one stage with `node`, down to and with those that feed it.
pub(super) fn fragment<'a>(node: &'a PlanNode, found: &mut Vec<&'a PlanNode>) {
    found.push(node);
    if !ends_fragment(node) {
        children(node).for_each(|child| fragment(child, found));
    }
}

/// Whether the stage ran any operator of this plan.
pub(super) fn touched(node: &PlanNode, stage: &Stage) -> bool {
    node.metrics.iter().any(|(_, id)| stage.sql_metrics.contains_key(id))
        || children(node).any(|child| touched(child, stage))
}

impl<'a> Queries<'a, '_> {
    /// The stages, not yet claimed, that ran these operators and wrote the exchange above them.
    pub(super) fn stages_of(&self, top: Option<&PlanNode>, nodes: &[&PlanNode]) -> Vec<&'a Stage> {
        let here = |node: &PlanNode, metric: Metric| match plain(&node.name) {
            BROADCAST => false,
            operator => !is_exchange(operator) || metric == Metric::RowsRead,
        };
        let inside = nodes.iter().flat_map(|node| node.metrics.iter().filter(|(metric, _)| here(node, *metric)));
        let written = top.into_iter().flat_map(|top| &top.metrics);
        let written = written.filter(|(metric, _)| matches!(metric, Metric::RowsWritten | Metric::DataBytes));
        let free = |stage: &&Stage| !self.builder.claimed.contains(&stage.id);
        // A reused exchange's count of rows read is touched by every stage that reads it.
        let (reads, own): (Vec<_>, Vec<_>) = inside.chain(written).partition(|(metric, _)| *metric == Metric::RowsRead);
        for ids in [own, reads] {
            let touched = ids.iter().filter_map(|(_, id)| self.stages_by_metric.get(id)).flatten();
            let mut stages: Vec<&Stage> = touched.copied().filter(free).collect();
            stages.sort_by_key(|stage| stage.id);
            stages.dedup_by_key(|stage| stage.id);
            if !stages.is_empty() {
                return stages;
            }
        }
        // A stage that lost every task left no metrics, but its RDDs are named after its operators.
        let named = |stage: &Stage, node: &PlanNode| stage.rdds.iter().any(|rdd| *rdd.scope == node.name);
        let telling = |node: &&&PlanNode| {
            node.name.starts_with("WholeStageCodegen") || node.name.contains("ObjectHash") || node.name == "Window"
        };
        let is_it = |stage: &&Stage| {
            let mut telling = nodes.iter().filter(telling).peekable();
            let reads_shuffle = nodes.iter().any(|node| is_exchange(plain(&node.name)));
            let ends_alike =
                stage.rdds.last().is_some_and(|rdd| is_exchange(plain(&rdd.scope)) && &*rdd.name != "ShuffledRowRDD")
                    == top.is_some_and(|top| is_exchange(plain(&top.name)));
            stage.sql_metrics.is_empty()
                && ends_alike
                && stage.parents.is_empty() != reads_shuffle
                && (telling.peek().is_some() || reads_shuffle)
                && telling.all(|node| named(stage, node))
        };
        self.own.iter().copied().filter(free).find(is_it).into_iter().collect()
    }
}
