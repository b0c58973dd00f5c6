//! The kernel that only reads memory. It measures the bandwidth roof, the bandwidth at each working-set size,
//! and the time that a matrix product needs just to read its weights.

use std::rc::Rc;

use crate::base::shader_file::shader_file;
use crate::engine::built_in::NamedBindings;
use crate::engine::case::{Case, Dispatch, Shader, Variant};
use crate::engine::check::{Element, Expected, Output};
use crate::engine::resource::{Noise, Resource};
use crate::record::Subject;

const SOURCE: &str = shader_file!("engine/read.wgsl");

/// Makes a variant that reads all of each source, and starts over until it has read `at_least` bytes of it.
fn variant(sources: &[Rc<Resource>], loads: u32, at_least: u64, lanes: u32) -> Variant {
    let parts = sources.iter().map(|source| -> (Dispatch, Output) {
        let length = source.bytes / 16;
        let each = u64::from(lanes * loads);
        let span = length.div_ceil(each);
        let groups = span.max(at_least / 16 / each);
        let sums = Resource::poisoned("sums", groups * 4).shared();
        let expected = Expected::sample(Element::U32, groups, (loads * 64).into(), |group| {
            let first = (group % span) * each + group % u64::from(lanes);
            let places = (0..loads).map(|load| (first + u64::from(load * lanes)).min(length - 1) * 16);
            let words = places.flat_map(|at| [0, 4, 8, 12].map(|lane| word_at(source, at + lane)));
            words.fold(0, u32::wrapping_add).into()
        });
        // Any invocation whose sum equals `unlikely_sum` would overwrite its workgroup's result. That is
        // improbable however often the pattern repeats, because a pattern has only about 2^16 sums among 2^32
        // values.
        let fields = [
            ("length", length as u32),
            ("span", span as u32),
            ("groups", groups as u32),
            ("unlikely_sum", 0x9e37_79b9),
        ];
        let bindings = NamedBindings {
            uniform: ("size", &fields),
            inputs: &[("source", source)],
            output: ("sums", &sums),
        };
        let shader = Shader::built_in(&[SOURCE], lanes, &[("LOADS", loads)]);
        (Dispatch::built_in(shader, bindings, groups), expected.within(0.0, &sums))
    });
    let (dispatches, outputs) = parts.unzip();
    Variant { tuned: loads != 4, ..Variant::new(format!("{loads} loads"), dispatches, outputs) }
}

/// Returns the 32-bit word that a resource initially holds at byte `at`.
fn word_at(source: &Resource, at: u64) -> u32 {
    let fill = source.fills.iter().rfind(|fill| (fill.offset..fill.offset + fill.length).contains(&at));
    fill.map_or(0, |fill| {
        let start = ((at - fill.offset) % fill.pattern.len() as u64) as usize;
        bytemuck::pod_read_unaligned(&fill.pattern[start..start + 4])
    })
}

/// Makes a case that reads each of `sources` once.
pub(crate) fn once(id: String, subject: Subject, sources: &[Rc<Resource>], lanes: u32) -> Case {
    let bytes = sources.iter().map(|source| source.bytes).sum();
    let variants = [4, 2, 8].map(|loads| variant(sources, loads, 0, lanes)).into();
    Case { id, subject, bytes: bytes as f64, working_set_bytes: bytes, variants, ..Case::default() }
}

pub(crate) fn bandwidth(id: &str, bytes: u64, lanes: u32) -> Case {
    once(id.to_owned(), Subject::Bandwidth, &[Noise::seeded(1).floats("source", bytes / 4).rotating()], lanes)
}

/// Makes a case that reads a buffer of `bytes` repeatedly until it has read `total` bytes, so that the launch
/// is long however small the buffer is. Both sizes must be powers of two, and at least 16 KiB.
pub(crate) fn working_set(id: String, noise: &Noise, bytes: u64, total: u64, lanes: u32) -> Case {
    let source = [noise.floats("source", bytes / 4).shared()];
    let loads = (bytes / 16 / u64::from(lanes)).min(16) as u32;
    let variants = vec![Variant { tuned: false, ..variant(&source, loads, total, lanes) }];
    let subject = Subject::WorkingSet;
    Case {
        id,
        subject,
        bytes: total.max(bytes) as f64,
        working_set_bytes: bytes,
        variants,
        ..Case::default()
    }
}
