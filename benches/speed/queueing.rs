//! One queueing model on our event queue and on the `simcore` crate.
//!
//! Customers circulate among stations that each serve one at a time. The model's code and its
//! draws are shared, and `simcore` gets its cheapest form: one component that calls itself.

use crate::{Target, median, report, seconds};
use anyhow::{Result, ensure};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use shufflesim_engine::EventQueue;
use simcore::{EventHandler, Simulation, SimulationContext, cast};
use std::cell::RefCell;
use std::rc::Rc;

const EVENTS: u64 = 1_000_000;
const ROUNDS: usize = 5;
const CUSTOMERS_FOR_A_STATION: u32 = 2;

#[derive(Clone, Copy, serde::Serialize)]
enum Event {
    Arrives(u32),
    Leaves(u32),
}

#[derive(Clone, serde::Serialize)]
struct Message {
    event: Event,
}

struct Network {
    customers: Vec<u32>,
    random: Xoshiro256PlusPlus,
}

impl Network {
    fn new(stations: u32, mut after: impl FnMut(u64, Event)) -> Self {
        for customer in 0..stations * CUSTOMERS_FOR_A_STATION {
            after(0, Event::Arrives(customer % stations));
        }
        Self { customers: vec![0; stations as usize], random: Xoshiro256PlusPlus::seed_from_u64(0) }
    }

    fn handle(&mut self, event: Event, mut after: impl FnMut(u64, Event)) {
        let (station, serves) = match event {
            Event::Arrives(station) => {
                self.customers[station as usize] += 1;
                (station, self.customers[station as usize] == 1)
            }
            Event::Leaves(station) => {
                self.customers[station as usize] -= 1;
                let next = self.random.random_range(0..self.customers.len() as u32);
                after(self.random.random_range(1..100_000), Event::Arrives(next));
                (station, self.customers[station as usize] > 0)
            }
        };
        if serves {
            after(self.random.random_range(1..1_000_000), Event::Leaves(station));
        }
    }
}

/// The clock and the number of events scheduled, at the end.
type Ending = (u64, u64);

fn on_ours(stations: u32) -> Ending {
    let mut queue = EventQueue::default();
    let mut scheduled = 0;
    let mut after = |queue: &mut EventQueue<_>, delay, event| {
        scheduled += 1;
        queue.after(delay, event);
    };
    let mut network = Network::new(stations, |delay, event| after(&mut queue, delay, event));
    for _ in 0..EVENTS {
        let event = queue.pop().expect("customers never stop");
        network.handle(event, |delay, event| after(&mut queue, delay, event));
    }
    (queue.now(), scheduled)
}

struct Component {
    network: Network,
    context: SimulationContext,
}

fn emit(context: &SimulationContext) -> impl FnMut(u64, Event) {
    |delay, event| {
        context.emit_self(Message { event }, delay as f64);
    }
}

impl EventHandler for Component {
    fn on(&mut self, message: simcore::Event) {
        cast!(match message.data {
            Message { event } => {
                self.network.handle(event, emit(&self.context));
            }
        })
    }
}

fn on_simcore(stations: u32) -> Ending {
    let mut simulation = Simulation::new(0);
    let context = simulation.create_context("network");
    let network = Network::new(stations, emit(&context));
    simulation.add_handler("network", Rc::new(RefCell::new(Component { network, context })));
    simulation.steps(EVENTS);
    (simulation.time() as u64, simulation.event_count())
}

pub fn against_simcore() -> Result<()> {
    // About as many pending events as a laptop, a usual cluster and a large one have task slots.
    for stations in [10, 100, 10_000] {
        ensure!(on_ours(stations) == on_simcore(stations), "the two engines ran different histories");
        let time = |run: fn(u32) -> Ending| seconds(|| Ok(run(stations)));
        let rounds = (0..ROUNDS).map(|_| Ok((time(on_ours)?, time(on_simcore)?)));
        let rounds = rounds.collect::<Result<Vec<_>>>()?;
        let rate = median(rounds.iter().map(|round| Ok(EVENTS as f64 / round.0 / 1e6)))?;
        let ratio = median(rounds.iter().map(|round| Ok(round.1 / round.0)))?;
        report(&format!("Event queue, {stations} stations"), rate, "M events/s", Target::None);
        report("  over simcore's events a second", ratio, "times", Target::AtLeast(2.0));
    }
    Ok(())
}
