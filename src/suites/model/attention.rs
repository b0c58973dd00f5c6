//! Attention over one layer's KV cache in any cache type: for one token, and for a whole prompt.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::AttentionShape;
use crate::base::error::Result;
use crate::engine::built_in::{F32_TOLERANCE, NamedBindings};
use crate::engine::case::{Case, Dispatch, Shader, Variant};
use crate::engine::check::{Element, Expected};
use crate::engine::kernels::read;
use crate::engine::resource::{Noise, Resource};
use crate::formats::codecs::{Family, Format};
use crate::record::{Limits, Subject, ids};
use crate::suites::quant::product::Weights;
use crate::suites::quant::product::decoder::{Decoder, DotKind, LoadWidth};

macro_rules! wgsl {
    ($name:literal) => {
        crate::base::shader_file::shader_file!(concat!("model/", $name, ".wgsl"))
    };
}

/// One invocation reads each eight values of a key, and a workgroup must hold a whole key.
pub(crate) const LONGEST_KEY: u32 = 1024;
/// The cache repeats this many values. It is a prime number of blocks, so that positions and heads differ.
const DISTINCT_VALUES: usize = 32 * 1021;
/// A team is this many query heads that share each read of the cache.
const TEAM: u32 = 4;
const MERGE_LANES: u32 = 64;
const PREFILL_LANES: u32 = 128;
/// Queries are scaled up to spread the scores, so that a plain mean could not pass the check for a softmax.
const QUERY_GAIN: f32 = 8.0;

/// How one token's attention is split.
#[derive(Clone, Copy)]
struct Split {
    lanes: u32,
    /// The positions whose loads each invocation keeps in flight.
    each: u32,
    /// The cache is cut into chunks until there are about this many workgroups.
    workgroups: u32,
}

/// The first is the portable one, which has few enough loads in flight to fit a phone's registers.
const SPLITS: [Split; 3] = [
    Split { lanes: 64, each: 2, workgroups: 512 },
    Split { lanes: 64, each: 8, workgroups: 512 },
    Split { lanes: 128, each: 4, workgroups: 384 },
];

/// The contents of a KV cache of one type, and the queries that attend to it.
pub(crate) struct Attention {
    contents: Weights,
    queries: Noise,
}

impl Attention {
    pub fn new(format: &'static Format) -> Result<Self> {
        let encoded = format.quantize(&Noise::seeded(11).period()[..DISTINCT_VALUES])?;
        let queries = Noise::seeded(13).map(|value| value * QUERY_GAIN);
        Ok(Self { contents: Weights::new(format, &encoded)?, queries })
    }

    /// Makes the case of one token's attention, and the case that only reads the same cache.
    pub fn decode(&self, shape: AttentionShape, floor_lanes: u32) -> [Case; 2] {
        let AttentionShape { heads, kv_heads, key_length, value_length, positions } = shape;
        let teams_per_head = heads.div_ceil(kv_heads).div_ceil(TEAM);
        let teams = kv_heads * teams_per_head;
        let expected = self.expected(shape, teams * TEAM, |query| (query / TEAM / teams_per_head, positions));
        let cache = self.cache(shape).rotating();
        let queries = self.queries.floats("queries", u64::from(teams * TEAM * key_length)).shared();
        let result = Resource::poisoned("output", u64::from(teams * TEAM * value_length) * 4).shared();

        let variant = |(index, split): (usize, Split)| {
            let across = key_length.max(value_length) / 8;
            let slots = (split.lanes / across).max(1);
            let (lanes, tile) = (slots * across, slots * split.each);
            let tiles = positions.div_ceil(tile).div_ceil(split.workgroups.div_ceil(teams));
            let chunks = positions.div_ceil(tile * tiles);
            let groups = u64::from(teams) * u64::from(chunks);
            let partial = Resource::poisoned("partial", groups * u64::from(2 + value_length) * 16).shared();
            let memory = 16 * ((tile * (across + 1)).max(lanes * 4) + tile.max(slots * 2)) + 64;
            let constants = [("EACH", split.each)];
            let shader = self.shader(wgsl!("attention"), shape, index == 0, lanes, &constants);
            let sizes = [
                ("teams", teams),
                ("kv_heads", kv_heads),
                ("positions", positions),
                ("chunks", chunks),
                ("tiles", tiles),
            ];
            let attending = NamedBindings {
                uniform: ("shape", &sizes),
                inputs: &[("weights", &cache), ("queries", &queries)],
                output: ("partial", &partial),
            };
            let merging = NamedBindings {
                uniform: (
                    "shape",
                    &[("teams", teams), ("chunks", chunks), ("head_vectors", value_length / 4)],
                ),
                inputs: &[("partial", &partial)],
                output: ("output", &result),
            };
            let merge = Shader::built_in(&[wgsl!("attention_merge")], MERGE_LANES, &[]);
            let dispatches = vec![
                Dispatch::built_in(shader.using_memory(memory), attending, groups),
                Dispatch::built_in(
                    merge.using_memory(MERGE_LANES * 32),
                    merging,
                    (teams * value_length / 8).into(),
                ),
            ];
            let name = format!(
                "{} cache, {chunks} chunks, {lanes} lanes × {}",
                self.contents.format.name, split.each
            );
            let checks = vec![expected.within(F32_TOLERANCE, &result)];
            Variant { tuned: index > 0, ..Variant::new(name, dispatches, checks) }
        };
        let id = format!("{}{positions}", shape.id_prefix());
        let variants = SPLITS.into_iter().enumerate().map(variant).collect();
        let floor = read::once(
            ids::floor(&id),
            Subject::Floor { of: id.clone() },
            std::slice::from_ref(&cache),
            floor_lanes,
        );
        [self.case(id, shape, shape.flops(), variants), floor]
    }

    /// Makes the case of a prompt with a token for each of the shape's positions.
    pub fn prefill(&self, shape: AttentionShape) -> Case {
        let AttentionShape { heads, kv_heads, key_length, value_length, positions: tokens } = shape;
        let expected = self
            .expected(shape, tokens * heads, |query| (query % heads * kv_heads / heads, query / heads + 1));
        let count = u64::from(tokens) * u64::from(heads);
        let result = Resource::poisoned("output", count * u64::from(value_length) * 4).shared();
        let bindings = NamedBindings {
            uniform: ("shape", &[("heads", heads), ("kv_heads", kv_heads), ("tokens", tokens)]),
            inputs: &[
                ("weights", &self.cache(shape).shared()),
                ("queries", &self.queries.floats("queries", count * u64::from(key_length)).shared()),
            ],
            output: ("output", &result),
        };
        let shader = self.shader(wgsl!("attention_prefill"), shape, true, PREFILL_LANES, &[]);
        let groups = u64::from(heads) * u64::from(value_length.div_ceil(128) * tokens.div_ceil(32));
        let dispatch =
            Dispatch::built_in(shader.using_memory(16 * (64 * 9 + PREFILL_LANES) + 64), bindings, groups);
        let name = format!("{} cache, 32×64 tile", self.contents.format.name);
        let variant = Variant::new(name, vec![dispatch], vec![expected.within(F32_TOLERANCE, &result)]);
        self.case(
            format!("{}{tokens}", shape.prefill_id_prefix()),
            shape,
            shape.prefill_flops(),
            vec![variant],
        )
    }

    fn case(&self, id: String, shape: AttentionShape, flops: f64, variants: Vec<Variant>) -> Case {
        let bytes = self.contents.format.bytes_for(shape.values());
        Case { id, flops, bytes: bytes as f64, working_set_bytes: bytes, variants, ..Case::default() }
    }

    fn cache(&self, shape: AttentionShape) -> Resource {
        self.contents.matrix(shape.values(), Limits::default().binding_bytes())
    }

    fn shader(
        &self,
        kernel: &str,
        shape: AttentionShape,
        portable: bool,
        lanes: u32,
        constants: &[(&str, u32)],
    ) -> Shader {
        let format = self.contents.format;
        let (pieces, fetch) = match format.family {
            Family::Dense => (wgsl!("pieces_runs"), LoadWidth::Quads),
            _ => (wgsl!("pieces_units"), LoadWidth::Own),
        };
        let dot = if portable { DotKind::Portable } else { DotKind::Float };
        let sizes =
            [("KEY_PIECES", shape.key_length / 8), ("VALUE_PIECES", shape.value_length / 8), ("FOUR", 4)];
        let files = [kernel, wgsl!("four_queries"), pieces];
        Decoder { format, dot, fetch }.shader(&files, lanes, &[&sizes, constants].concat())
    }

    /// The reference for the outputs of `count` queries. `reach` gives a query's KV head, and the number of positions
    /// that it attends to.
    fn expected(&self, shape: AttentionShape, count: u32, reach: impl Fn(u32) -> (u32, u32)) -> Expected {
        let [kv_heads, key_length, value_length, positions] =
            [shape.kv_heads, shape.key_length, shape.value_length, shape.positions].map(u64::from);
        let cache = &self.contents.decoded;
        let rows = |query: u64| {
            let (kv_head, seen) = reach(query as u32);
            (0..u64::from(seen)).map(move |position| position * kv_heads + u64::from(kv_head))
        };
        let softmax = |query: u64| -> Rc<[f64]> {
            let own: Vec<f64> =
                self.queries.values_from(query * key_length).take(key_length as usize).collect();
            let score =
                |row| own.iter().zip(cache.values_from(row * key_length)).map(|(a, b)| a * b).sum::<f64>();
            let powers: Vec<f64> =
                rows(query).map(|row| (score(row) / (key_length as f64).sqrt()).exp()).collect();
            let sum: f64 = powers.iter().sum();
            powers.iter().map(|power| power / sum).collect()
        };
        let (known, first_value) = (RefCell::new(BTreeMap::new()), positions * kv_heads * key_length);
        let cost = positions * (1 + key_length / value_length);
        Expected::sample(Element::F32, u64::from(count) * value_length, cost, |at| {
            let query = at / value_length;
            let weights = known.borrow_mut().entry(query).or_insert_with(|| softmax(query)).clone();
            let value = |row| f64::from(cache.at(first_value + row * value_length + at % value_length));
            rows(query).zip(weights.iter()).map(|(row, weight)| weight * value(row)).sum()
        })
    }
}
