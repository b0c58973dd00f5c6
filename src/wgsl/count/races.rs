//! Finds words of workgroup memory that one invocation writes and another touches between two barriers.

use std::collections::BTreeMap;
use std::ops::Range;

use super::InstrumentedShader;
use super::plan::{Memory, Operation};
use super::requests::WORD_BYTES;
use super::trace::{BlockRun, Trace};

/// The words that raced, summed over workgroups. A race is counted on the lines of both of its sides.
#[derive(Debug, Default)]
pub(super) struct Races {
    pub total: f64,
    pub by_line: BTreeMap<u32, f64>,
}

/// One scalar or vector that one invocation loaded or stored.
struct Touch {
    lane: u32,
    line: u32,
    writes: bool,
    /// Bytes, since two invocations may each write their own f16 of one word.
    bytes: Range<usize>,
    /// How many workgroups this one stands for.
    weight: f64,
}

/// What has happened to one byte in the current barrier interval.
#[derive(Clone, Copy, Default)]
struct Byte {
    /// The number of the last interval in which it was written. The other fields are of that interval.
    interval: usize,
    first_writer: u32,
    writer_weight: f64,
    /// The weight of the race on it, or 0 while there is none.
    race_weight: f64,
}

pub(super) fn find(shader: &InstrumentedShader, trace: &Trace) -> Races {
    let mut races = Races::default();
    let (mut memory, mut number) = (vec![Byte::default(); shader.plan.workgroup_bytes as usize], 0);
    for workgroup in trace.runs.chunk_by(|one, other| one.workgroup == other.workgroup) {
        // The weight of each word that raced: on each line, and under `None` on any.
        let mut words = BTreeMap::new();
        for interval in workgroup.chunk_by(|one, other| one.interval == other.interval) {
            number += 1;
            let touches = touches(shader, trace, interval);
            if !mark_races(&touches, &mut memory, number) {
                continue;
            }
            for touch in &touches {
                let raced = |&byte: &usize| memory[byte].interval == number && memory[byte].race_weight > 0.0;
                let mut last_word = None;
                for byte in touch.bytes.clone().filter(raced) {
                    let word = byte / WORD_BYTES as usize;
                    if last_word.replace(word) != Some(word) {
                        words.entry((Some(touch.line), word)).or_insert(memory[byte].race_weight);
                        words.entry((None, word)).or_insert(memory[byte].race_weight);
                    }
                }
            }
        }
        for ((line, _), weight) in words {
            *line.map_or(&mut races.total, |line| races.by_line.entry(line).or_default()) += weight;
        }
    }
    races
}

/// Marks the bytes that race in one interval, and tells whether there are any.
fn mark_races(touches: &[Touch], memory: &mut [Byte], interval: usize) -> bool {
    for touch in touches.iter().filter(|touch| touch.writes) {
        for byte in memory[touch.bytes.clone()].iter_mut().filter(|byte| byte.interval != interval) {
            *byte =
                Byte { interval, first_writer: touch.lane, writer_weight: touch.weight, race_weight: 0.0 };
        }
    }
    let mut found = false;
    for touch in touches {
        for byte in &mut memory[touch.bytes.clone()] {
            if byte.interval == interval && byte.first_writer != touch.lane {
                // A race is seen only in the workgroups where both of its sides were traced.
                byte.race_weight = byte.writer_weight.max(touch.weight);
                found = true;
            }
        }
    }
    found
}

/// The accesses to workgroup memory in some runs, less atomics and what was out of bounds.
fn touches(shader: &InstrumentedShader, trace: &Trace, runs: &[BlockRun]) -> Vec<Touch> {
    let (plan, mut touches) = (&shader.plan, Vec::new());
    for run in runs {
        let sites = plan.sites[plan.blocks[run.block as usize].sites.clone()].iter();
        for (site, &address) in sites.zip(&trace.words[run.addresses as usize..]) {
            if site.memory != Memory::Workgroup || site.is_atomic {
                continue;
            }
            let (writes, weight) = (site.operation == Operation::Store, trace.weight(shader, run));
            let inside =
                site.pieces.iter().filter(|piece| address.saturating_add(piece.end) <= plan.workgroup_bytes);
            touches.extend(inside.map(|piece| {
                let bytes = (address + piece.start) as usize..(address + piece.end) as usize;
                Touch { lane: run.lane, line: site.line, writes, bytes, weight }
            }));
        }
    }
    touches
}
