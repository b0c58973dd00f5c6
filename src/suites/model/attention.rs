//! One token's attention over one layer's f16 KV cache.

use std::cell::OnceCell;

use half::f16;

use super::AttentionShape;
use crate::engine::built_in::{F32_TOLERANCE, NamedBindings};
use crate::engine::case::{Case, Dispatch, Shader, Variant};
use crate::engine::check::{Element, Expected};
use crate::engine::resource::{Noise, Resource};

const CHUNKS: &str = include_str!("../../../shaders/model/attention.wgsl");
const MERGE: &str = include_str!("../../../shaders/model/attention_merge.wgsl");
/// The number of cached positions in a chunk. Short chunks give a large GPU enough workgroups even when there
/// are few KV heads.
const CHUNK: u32 = 64;
const MERGE_LANES: u32 = 16;
/// A team is this many query heads that share each read of the cache, one in each component of a vector.
const TEAM: u32 = 4;
/// Queries are scaled up to spread the scores, so that a plain mean could not pass the check for a softmax.
const QUERY_GAIN: f32 = 8.0;

pub(crate) fn case(shape: AttentionShape) -> Case {
    let AttentionShape { heads, kv_heads, key_length, value_length, positions } = shape;
    let teams_per_head = heads.div_ceil(kv_heads).div_ceil(TEAM);
    let (teams, chunks) = (kv_heads * teams_per_head, positions.div_ceil(CHUNK));
    let halves = |seed| Noise::seeded(seed).map(|value| f16::from_f32(value).to_f32());
    let (keys, values, queries) = (halves(11), halves(12), Noise::seeded(13).map(|value| value * QUERY_GAIN));
    let [tokens, key_side, value_side, team_size] =
        [positions, key_length, value_length, TEAM].map(u64::from);

    // Computes the softmax weights of one query head, given its team and its index in that team.
    let softmax = |team: u64, member: u64| -> Vec<f64> {
        let head = team / u64::from(teams_per_head);
        let mut scores = vec![0.0; positions as usize];
        for first in (0..key_side).step_by(8) {
            let query: [f64; 8] = std::array::from_fn(|step| {
                queries.at((team * key_side + first + step as u64) * team_size + member).into()
            });
            let mut run = keys.values_from((head * key_side + first) * tokens);
            for score in &mut scores {
                *score += query.iter().zip(&mut run).map(|(query, key)| query * key).sum::<f64>();
            }
        }
        let powers = scores.iter().map(|score| (score / (key_side as f64).sqrt()).exp());
        let sum: f64 = powers.clone().sum();
        powers.map(|power| power / sum).collect()
    };
    let known = vec![OnceCell::new(); (teams * TEAM) as usize];
    let outputs = u64::from(teams * TEAM) * value_side;
    let expected = Expected::sample(Element::F32, outputs, tokens, |at| {
        let (team, element, member) =
            (at / team_size / value_side, at / team_size % value_side, at % team_size);
        let weights = known[(team * team_size + member) as usize].get_or_init(|| softmax(team, member));
        let rows = team / u64::from(teams_per_head) * tokens..;
        rows.zip(weights).map(|(row, weight)| weight * f64::from(values.at(row * value_side + element))).sum()
    });

    let cached =
        |name, noise: &Noise, side: u64| noise.halves(name, u64::from(kv_heads) * tokens * side).rotating();
    let inputs = [
        ("keys", &cached("keys", &keys, key_side)),
        ("values", &cached("values", &values, value_side)),
        ("queries", &queries.floats("queries", u64::from(teams * TEAM) * key_side).shared()),
    ];
    let groups = u64::from(teams) * u64::from(chunks);
    let partial = Resource::poisoned("partial", groups * (2 + value_side) * 16).shared();
    let result = Resource::poisoned("output", outputs * 4).shared();
    let dispatches = vec![
        Dispatch::built_in(
            Shader::built_in(&[CHUNKS], CHUNK, &[]).using_memory(CHUNK * 32),
            NamedBindings {
                uniform: (
                    "shape",
                    &[
                        ("teams", teams),
                        ("teams_per_head", teams_per_head),
                        ("positions", positions),
                        ("chunks", chunks),
                        ("key_length", key_length),
                        ("value_length", value_length),
                    ],
                ),
                inputs: &inputs,
                output: ("partial", &partial),
            },
            groups,
        ),
        Dispatch::built_in(
            Shader::built_in(&[MERGE], MERGE_LANES, &[]).using_memory(MERGE_LANES * 48),
            NamedBindings {
                uniform: ("shape", &[("teams", teams), ("chunks", chunks), ("value_length", value_length)]),
                inputs: &[("partial", &partial)],
                output: ("output", &result),
            },
            outputs / team_size,
        ),
    ];
    let checks = vec![expected.within(F32_TOLERANCE, &result)];
    Case {
        id: format!("{}{positions}", shape.id_prefix()),
        flops: shape.flops(),
        bytes: shape.bytes(),
        working_set_bytes: shape.bytes() as u64,
        variants: vec![Variant::new(format!("chunks of {CHUNK}"), dispatches, checks)],
        ..Case::default()
    }
}
