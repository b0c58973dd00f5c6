//! Finds room for what a counting pass records, within the bindings that every device allows.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::engine::case::{Binding, Dispatch, Shader, Variant};
use crate::engine::check::Output;
use crate::engine::resource::{Fill, Resource, ResourceId};
use crate::record::{Check, Limits};
use crate::wgsl::count::{ENTRY, InstrumentedShader, Placement, Prefix};
use crate::wgsl::resource::{Access, Form};

/// WebGPU's default limit on the storage buffers of one shader.
const MOST_STORAGE_BUFFERS: usize = 8;
/// A prefix is a multiple of this many words, so that what follows it stays aligned for any type.
const PREFIX_WORDS: usize = 64;

pub(super) fn is_storage_buffer(binding: &Binding) -> bool {
    binding.resource.form == Form::Buffer && binding.access != Access::Uniform
}

/// `plain` with each dispatch's shader replaced by the one that `source` writes for it, and with `words[i]` words
/// of zeros for dispatch `i` to record in. Its outputs are those of `plain`, and then those words.
///
/// A dispatch that already binds all the storage buffers that it may records at the start of one of them. That
/// buffer is replaced by a longer one in every dispatch.
pub(super) fn instrumented_variant(
    plain: &Variant,
    shaders: &[Rc<InstrumentedShader>],
    words: &[usize],
    limits: &Limits,
    source: impl Fn(usize, &Placement) -> String,
) -> Result<Variant, String> {
    let (mut prefix_words, mut hosts) = (BTreeMap::<ResourceId, usize>::new(), Vec::new());
    for ((dispatch, shader), words) in plain.dispatches().iter().zip(shaders).zip(words) {
        if dispatch.bindings.iter().filter(|binding| is_storage_buffer(binding)).count()
            < MOST_STORAGE_BUFFERS
        {
            hosts.push(None);
            continue;
        }
        let words = words.next_multiple_of(PREFIX_WORDS);
        let has_room = |binding: &&Binding| {
            let taken = prefix_words.get(&binding.resource.id).unwrap_or(&0);
            binding.resource.bytes + 4 * (taken + words) as u64 <= limits.binding_bytes()
        };
        let usable =
            dispatch.bindings.iter().filter(|binding| can_host(binding, shader, plain)).filter(has_room);
        // Loads from a buffer that has been made writable no longer count as uniform, so that is the last resort.
        let host = usable.min_by_key(|binding| (!binding.access.writes(), binding.resource.bytes));
        let host =
            host.ok_or("it uses every storage binding, and none of its buffers has room for the counters")?;
        let taken = prefix_words.entry(host.resource.id).or_default();
        hosts.push(Some((host, *taken)));
        *taken += words;
    }

    let mut lengthened = BTreeMap::new();
    for (host, _) in hosts.iter().flatten() {
        let id = host.resource.id;
        lengthened.entry(id).or_insert_with(|| with_zeros_first(&host.resource, prefix_words[&id]));
    }
    let replaced = |resource: &Rc<Resource>| lengthened.get(&resource.id).unwrap_or(resource).clone();
    let shifted = |output: &Output| {
        let shift = 4 * *prefix_words.get(&output.resource.id).unwrap_or(&0) as u64;
        let ranges = output.ranges.iter().map(|range| range.start + shift..range.end + shift).collect();
        Output { resource: replaced(&output.resource), ranges, ..output.clone() }
    };
    let (mut dispatches, mut outputs) = (Vec::new(), plain.outputs.iter().map(shifted).collect::<Vec<_>>());
    for (index, (dispatch, host)) in plain.dispatches().iter().zip(hosts).enumerate() {
        let prefix = |binding: &Binding| {
            Some(Prefix {
                slot: (binding.group, binding.index),
                words: *prefix_words.get(&binding.resource.id)? as u32,
            })
        };
        let (records, first_word) = match host {
            Some((host, first_word)) => {
                (Binding { access: Access::Write, resource: replaced(&host.resource), ..*host }, first_word)
            }
            None => (own_binding(dispatch, words[index]), 0),
        };
        let slot = (records.group, records.index);
        let placement = Placement {
            slot,
            first_word: first_word as u32,
            prefixes: dispatch.bindings.iter().filter_map(prefix).collect(),
        };
        let range = 4 * first_word as u64..4 * (first_word + words[index]) as u64;
        outputs.push(Output {
            resource: records.resource.clone(),
            ranges: vec![range],
            judge: Rc::new(|_| Check::default()),
        });

        let others = dispatch.bindings.iter().filter(|binding| (binding.group, binding.index) != slot);
        let others = others.map(|binding| Binding { resource: replaced(&binding.resource), ..*binding });
        let shader = Shader {
            source: source(index, &placement),
            entry: ENTRY.to_owned(),
            overrides: Vec::new(),
            ..*dispatch.shader
        };
        dispatches.push(Dispatch {
            shader: Rc::new(shader),
            bindings: others.chain([records]).collect(),
            ..dispatch.clone()
        });
    }
    Ok(Variant::new("counting", dispatches, outputs))
}

/// Only storage declarations are given a prefix, so a buffer that is also bound as a uniform cannot have one.
fn can_host(binding: &Binding, shader: &InstrumentedShader, variant: &Variant) -> bool {
    let mut all = variant.dispatches().iter().flat_map(|dispatch| &dispatch.bindings);
    shader.uses((binding.group, binding.index))
        && all.all(|other| other.resource.id != binding.resource.id || is_storage_buffer(other))
}

/// A new buffer in the first free slot of group 0, since the shader may use every group.
fn own_binding(dispatch: &Dispatch, words: usize) -> Binding {
    let is_free =
        |index: &u32| dispatch.bindings.iter().all(|binding| (binding.group, binding.index) != (0, *index));
    let resource = with_zeros_first(&Resource::new("counters", 0, Vec::new()), words);
    Binding { group: 0, index: (0..).find(is_free).unwrap_or(0), access: Access::Write, resource }
}

fn with_zeros_first(resource: &Resource, words: usize) -> Rc<Resource> {
    let length = 4 * words as u64;
    let zeros = Fill { offset: 0, length, pattern: Rc::new([0; 4]) };
    let own = resource.fills.iter().map(|fill| Fill { offset: fill.offset + length, ..fill.clone() });
    Resource::new(&resource.name, length + resource.bytes, [zeros].into_iter().chain(own).collect()).shared()
}
