//! The variants of a product that run on the matrix units.

use std::rc::Rc;

use super::decoder::{Decoder, DotKind, LoadWidth, wgsl};
use super::{Product, RowRange};
use crate::engine::built_in::{LANES, NamedBindings};
use crate::engine::case::{Dispatch, Shader, Variant};
use crate::engine::matrix_units::{MatrixTile, RightOrder};
use crate::engine::resource::Resource;
use crate::formats::codecs::{Family, QuantKernel};
use crate::record::{Arithmetic, Environment};

/// With fewer columns than this, most of a tile would be wasted.
const FEWEST_COLUMNS: u32 = 16;
/// A large GPU is full with about this many workgroups. With fewer tiles, the depth is cut into slices.
const FILLING_WORKGROUPS: u64 = 256;
/// A shorter slice would not pay for writing and adding up its sums.
const SHORTEST_SLICE: u32 = 512;
/// Rounding weights and inputs to f16 moves a sum by about 0.03% of its typical size. This is five times that.
const TOLERANCE: f64 = 1.5e-3;

impl Product {
    /// The variants that round weights and inputs to f16, likeliest first. F32 and BF16 have none, because f16
    /// cannot hold their weights.
    pub(super) fn matrix_variants(&self, environment: &Environment) -> Vec<Variant> {
        let [rows, columns, depth] = self.dimensions;
        let fits_f16 = self.format.family != Family::Dense || self.format.kernel == QuantKernel::F16Gemv;
        if !fits_f16 || columns < FEWEST_COLUMNS || !depth.is_multiple_of(32) {
            return Vec::new();
        }
        let tiles = MatrixTile::offered(environment);
        let sliced = tiles.first().map(|&tile| {
            let slices = (FILLING_WORKGROUPS / tile.count(columns, rows)) as u32;
            (tile, slices.min(depth / SHORTEST_SLICE))
        });
        let whole = tiles.iter().map(|&tile| (tile, 1));
        let all = sliced.filter(|(_, slices)| *slices > 1).into_iter().chain(whole);
        let count = u64::from(columns) * u64::from(depth);
        let rounded = Resource::poisoned("rounded", count * 2).shared();
        all.map(|(tile, slices)| self.matrix_variant(tile, slices, &rounded)).collect()
    }

    fn matrix_variant(&self, tile: MatrixTile, slices: u32, rounded: &Rc<Resource>) -> Variant {
        let vectors = rounded.bytes / 16;
        let bindings = NamedBindings {
            uniform: ("vectors", &[("vectors", vectors as u32)]),
            inputs: &[("input", &self.input)],
            output: ("rounded", rounded),
        };
        let rounding = Shader::built_in(&[wgsl!("round_input")], LANES, &[]);
        let mut dispatches = vec![Dispatch::built_in(rounding, bindings, vectors.div_ceil(LANES.into()))];
        dispatches.extend(self.parts.iter().flat_map(|part| self.multiply(part, tile, slices, rounded)));

        let outputs = self.parts.iter().map(|part| part.expected.within(TOLERANCE, &part.result)).collect();
        let arithmetic = Arithmetic::MatrixF16;
        let sliced = if slices > 1 { format!(", {slices} slices") } else { String::new() };
        let name = format!("{}, {}{sliced}", arithmetic.name(), tile.name());
        Variant {
            arithmetic,
            needs: tile.unit.needs(),
            tuned: true,
            ..Variant::new(name, dispatches, outputs)
        }
    }

    /// Multiplies one range of rows, and then adds up its slices if there are several.
    fn multiply(
        &self,
        part: &RowRange,
        tile: MatrixTile,
        slices: u32,
        rounded: &Rc<Resource>,
    ) -> Vec<Dispatch> {
        let [_, columns, depth] = self.dimensions;
        let decoder = Decoder { format: self.format, dot: DotKind::Float, fetch: LoadWidth::Quads };
        let stage =
            if self.format.family == Family::Dense { wgsl!("stage_runs") } else { wgsl!("stage_units") };
        let files = [&[wgsl!("matrix"), wgsl!("operands"), stage], &decoder.files()[..]].concat();
        let shader = tile.shader(&files, &decoder.constants(), RightOrder::ByColumn, depth, slices);

        let length = part.rows * columns;
        let sums = match slices {
            1 => part.result.clone(),
            _ => Resource::poisoned("sums", u64::from(length * slices) * 4).shared(),
        };
        let bindings = NamedBindings {
            uniform: ("shape", &self.shape(part)),
            inputs: &[("weights", &part.matrix), ("rounded", rounded)],
            output: ("output", &sums),
        };
        let groups = tile.count(columns, part.rows) * u64::from(slices);
        let mut dispatches = vec![Dispatch::built_in(shader, bindings, groups)];
        if slices > 1 {
            let bindings = NamedBindings {
                uniform: ("size", &[("length", length), ("slices", slices)]),
                inputs: &[("sums", &sums)],
                output: ("output", &part.result),
            };
            let adding = Shader::built_in(&[wgsl!("add_slices")], LANES, &[]);
            dispatches.push(Dispatch::built_in(adding, bindings, length.div_ceil(LANES * 4).into()));
        }
        dispatches
    }
}
