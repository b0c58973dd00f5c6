//! The transpose of a matrix of floats.

use crate::base::shader_file::shader_file;
use crate::engine::built_in::NamedBindings;
use crate::engine::case::{Case, Dispatch, Shader, Variant};
use crate::engine::check::{Element, Expected};
use crate::engine::resource::{Noise, Resource};

const TILES: &str = shader_file!("device/transpose_tiles.wgsl");
const BLOCKS: &str = shader_file!("device/transpose_blocks.wgsl");

/// `rows` and `columns` must be multiples of 4.
pub(crate) fn case(id: &str, rows: u32, columns: u32, lanes: u32) -> Case {
    let noise = Noise::seeded(6);
    let (down, across) = (u64::from(rows), u64::from(columns));
    let source = noise.floats("source", down * across).rotating();
    let result = Resource::poisoned("result", down * across * 4).rotating();
    let expected = Expected::sample(Element::F32, down * across, 1, |at| {
        noise.at(at % down * across + at / down).into()
    });

    let variant = |name, shader, size: [u32; 2], side: u64| {
        let bindings = NamedBindings {
            uniform: ("size", &[("rows", size[0]), ("columns", size[1])]),
            inputs: &[("source", &source)],
            output: ("result", &result),
        };
        let dispatch = Dispatch::built_in(shader, bindings, down.div_ceil(side) * across.div_ceil(side));
        Variant::new(name, vec![dispatch], vec![expected.within(0.0, &result)])
    };
    let tiles = Shader::built_in(&[TILES], lanes, &[]).using_memory(32 * 33 * 4);
    let blocks = Shader::built_in(&[BLOCKS], 16 * 16, &[]);
    let variants = vec![
        variant("workgroup tiles", tiles, [rows, columns], 32),
        Variant { tuned: true, ..variant("register blocks", blocks, [rows / 4, columns / 4], 64) },
    ];
    let bytes = down * across * 8;
    Case { id: id.to_owned(), bytes: bytes as f64, working_set_bytes: bytes, variants, ..Case::default() }
}
