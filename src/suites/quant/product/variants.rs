//! Chooses the kernel variants to try for a product, and assembles each one's shader from WGSL files.

use super::decoder::{Decoder, DotKind, LoadWidth, wgsl};
use crate::engine::built_in::{PACKED_DOT, SUBGROUPS};
use crate::engine::case::Shader;
use crate::formats::codecs::{Family, Format};
use crate::record::{Arithmetic, Environment, Limits};

/// From this many columns, decoding weights once into a tile can beat decoding them for every few columns.
const TILED_FROM: u32 = 8;
/// Past this many columns a tiled kernel is always faster, so no other kind is tried.
const TILED_ONLY_PAST: u32 = 64;
/// Larger workgroups leave a core too few registers for each invocation's slice of the input.
const MOST_LANES: u32 = 512;
/// With fewer rows than this, 16 rows a workgroup leaves the cores of a large GPU idle.
const FEW_ROWS: u32 = 4096;
/// A product with fewer multiply-adds than this mostly waits for loads. Exchanging sums within a subgroup
/// keeps fewer loads in flight, so the variants without subgroups are tried first.
const SMALL_PRODUCT: u64 = 1 << 25;
/// Twice as many copies of a table of levels give each invocation a bank of its own, but a core then has room for only
/// one workgroup. So only a workgroup of two bands takes that many.
const TABLE_COPIES: u32 = 16;

/// One variant's shader, with the rows and columns of output that each of its workgroups computes.
pub(crate) struct ProductKernel {
    pub name: String,
    pub shader: Shader,
    pub rows: u32,
    pub columns: u32,
    pub arithmetic: Arithmetic,
    pub needs: Vec<&'static str>,
    pub tuned: bool,
}

/// Lists the variants to try. The portable one is first, and then come those most likely to be fastest.
pub(crate) fn candidates(
    format: &'static Format,
    [rows, columns, depth]: [u32; 3],
    environment: &Environment,
) -> Vec<ProductKernel> {
    let builder = VariantBuilder {
        format,
        columns,
        depth,
        limits: &environment.limits,
        subgroups: environment.has(SUBGROUPS),
        span: Span::OneUnit,
        loads_early: false,
        bands: 1,
        copies: TABLE_COPIES,
    };
    let mut candidates = Vec::new();
    let tiled = columns >= TILED_FROM && depth.is_multiple_of(16);
    if tiled {
        let wide = if columns > 32 { 2 } else { 1 };
        let tiles = [
            (DotKind::Portable, 64, 1),
            (DotKind::Float, 128, wide),
            (DotKind::Float, 64, wide),
            (DotKind::Float, 256, wide),
        ];
        candidates.extend(tiles.map(|(dot, lanes, wide)| builder.tiled(dot, lanes, wide)));
    }
    if !tiled || columns <= TILED_ONLY_PAST {
        candidates.extend(builder.gemv_candidates(rows).into_iter().skip(tiled.into()));
    }
    let mut names = Vec::new();
    candidates.retain(|kernel| {
        !names.contains(&kernel.name) && {
            names.push(kernel.name.clone());
            true
        }
    });
    candidates
}

/// What an invocation takes of a row at a time.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Span {
    OneUnit,
    TwoUnits,
    /// One unit, whose inputs the workgroup's two bands have rounded between them.
    SharedInput,
}

#[derive(Clone, Copy)]
struct VariantBuilder<'a> {
    format: &'static Format,
    columns: u32,
    depth: u32,
    limits: &'a Limits,
    subgroups: bool,
    span: Span,
    /// Whether the first rows are loaded before the input is prepared.
    loads_early: bool,
    /// How many bands of rows a workgroup has. They share its input, or its table of levels, of which there are `copies`.
    bands: u32,
    copies: u32,
}

impl VariantBuilder<'_> {
    fn gemv_candidates(self, rows: u32) -> Vec<ProductKernel> {
        let wide = self.lanes(self.limits.lanes().min(MOST_LANES));
        let narrow = self.lanes((wide / 2).next_multiple_of(32));
        let is_small = u64::from(rows) * u64::from(self.columns) * u64::from(self.depth) < SMALL_PRODUCT;
        let no_subgroups = Self { subgroups: false, ..self };
        let mut candidates =
            vec![no_subgroups.fitted(DotKind::Portable, LoadWidth::Words, self.lanes(128), 2)];
        let shapes = match self.format.family {
            Family::Dense if self.unit() == 1 => vec![],
            Family::Dense => {
                vec![
                    (no_subgroups, LoadWidth::Quads, self.lanes(256), 1),
                    (self, LoadWidth::Quads, self.lanes(128), 2),
                ]
            }
            _ => {
                let (many, few) = if rows < FEW_ROWS { (2, 1) } else { (4, 2) };
                // Where blocks are not aligned, shifting wide loads into place can cost more than it saves.
                // A table of levels keeps the loading unit busy, so there the fewer loads win.
                let is_unaligned = self.format.alignment() < 16;
                let other = if is_unaligned && self.format.family == Family::Affine {
                    LoadWidth::Words
                } else {
                    LoadWidth::Quads
                };
                if is_small {
                    vec![
                        (no_subgroups, other, wide, few),
                        (no_subgroups, other, wide, many),
                        (self, other, wide, few),
                        (self, LoadWidth::Quads, wide, few),
                    ]
                } else {
                    vec![
                        (self, other, wide, many),
                        (self, LoadWidth::Quads, wide, many),
                        (self, other, narrow, few),
                        (no_subgroups, other, wide, few),
                    ]
                }
            }
        };
        // These refine the shape that is likeliest to win. They gain only where a product is large.
        let mut refined = Vec::new();
        if self.format.wgsl.contains("fn load_two_units") {
            let builder = Self { span: Span::TwoUnits, ..no_subgroups };
            let (lanes, quads) = (builder.lanes(256), if rows < FEW_ROWS { 1 } else { 2 });
            let banded = Self { bands: (self.limits.lanes() / lanes).clamp(1, 4), ..builder };
            candidates.push(builder.fitted(DotKind::Int8, LoadWidth::Words, lanes, quads));
            refined.push(banded.fitted(DotKind::Int8, LoadWidth::Words, lanes, quads));
        } else if let Some(&(_, fetch, lanes, quads)) = shapes.first().filter(|_| self.unit() == 32) {
            refined = self.refinements(fetch, lanes, quads);
        }
        if !is_small {
            candidates.append(&mut refined);
        }
        for (builder, fetch, lanes, quads) in shapes {
            if self.format.family != Family::Dense {
                candidates.push(builder.fitted(DotKind::Int8, fetch, lanes, quads));
            }
            candidates.push(builder.fitted(DotKind::Float, fetch, lanes, quads));
        }
        candidates.append(&mut refined);
        candidates
    }

    /// Returns the int8 variants of one shape that share work between two bands, or else hide the wait for loads.
    fn refinements(self, fetch: LoadWidth, lanes: u32, quads: u32) -> Vec<ProductKernel> {
        let band_lanes = self.lanes((self.limits.lanes() / 2).min(MOST_LANES));
        let in_bands =
            |builder, fetch| Self { bands: 2, ..builder }.fitted(DotKind::Int8, fetch, band_lanes, quads);
        if self.format.family != Family::Affine {
            let sums = 2 * quads * self.columns * band_lanes * self.part_bytes();
            let has_room =
                sums + 256 * 2 * TABLE_COPIES * 4 <= self.limits.max_compute_workgroup_storage_size;
            let builder = Self { copies: TABLE_COPIES << u32::from(has_room), ..self };
            // Early loads need the registers that blocks which are not aligned take for shifting.
            let other = match self.format.alignment() {
                16 => in_bands(Self { loads_early: true, ..builder }, fetch),
                _ => in_bands(builder, LoadWidth::Words),
            };
            vec![in_bands(builder, fetch), other]
        } else if self.subgroups && self.columns == 1 {
            vec![in_bands(Self { span: Span::SharedInput, ..self }, fetch)]
        } else {
            vec![Self { loads_early: true, ..self }.fitted(DotKind::Int8, fetch, lanes, quads)]
        }
    }

    /// Finds the smallest multiple of 32 lanes that covers a row in as few passes as `most` lanes would take.
    fn lanes(self, most: u32) -> u32 {
        let spans = self.depth / self.unit() / if self.span == Span::TwoUnits { 2 } else { 1 };
        spans.div_ceil(spans.div_ceil(most)).next_multiple_of(32)
    }

    /// Makes a variant with as many columns as its registers allow, and as many of `quads` as its memory does.
    fn fitted(self, dot: DotKind, fetch: LoadWidth, lanes: u32, quads: u32) -> ProductKernel {
        // An invocation's slice of the input takes 34 registers for each column in f32, and 12 in int8.
        let columns =
            self.columns.min(if dot == DotKind::Int8 && self.span == Span::OneUnit { 4 } else { 2 });
        let limits = if dot == DotKind::Portable { &Limits::default() } else { self.limits };
        let shared = self.shared_bytes(Decoder { format: self.format, dot, fetch }, lanes);
        let room = limits.max_compute_workgroup_storage_size.saturating_sub(shared);
        // A variant that has no room for even one slot is dropped later, because it does not fit.
        let slots = (room / (self.bands * lanes * self.part_bytes())).clamp(1, lanes / 8);
        self.gemv(dot, fetch, lanes, quads.min(slots / columns).max(1), columns.min(slots))
    }

    /// Returns how many weights an invocation takes at a time. The shaders call this a unit.
    fn unit(self) -> u32 {
        let run = 16 / self.format.block_bytes.min(16);
        match self.format.family {
            Family::Dense if self.depth.is_multiple_of(run) => run,
            Family::Dense => 1,
            _ => 32,
        }
    }

    /// Returns the bytes of workgroup memory that an invocation uses for each four rows.
    fn part_bytes(self) -> u32 {
        if self.subgroups { 4 } else { 16 }
    }

    /// Returns the bytes of workgroup memory that all the bands share, when each has this many invocations.
    fn shared_bytes(self, decoder: Decoder, band_lanes: u32) -> u32 {
        // Each 16 inputs take 16 bytes of codes, a step size and a sum.
        let input = if self.span == Span::SharedInput { 2 * band_lanes * 24 } else { 0 };
        decoder.table_bytes(self.copies) + input
    }

    /// The files that define `load_input` and `unit_dot`.
    fn dot_files(self, dot: DotKind) -> Vec<&'static str> {
        let halves =
            if dot == DotKind::Portable { wgsl!("halves_in_order") } else { wgsl!("halves_staggered") };
        match (self.format.family, dot) {
            (Family::Dense, _) if self.unit() == 1 => vec![wgsl!("dot_scalars")],
            (Family::Dense, _) => vec![wgsl!("dot_runs")],
            (Family::Affine, DotKind::Int8) => vec![halves, wgsl!("round_int8"), wgsl!("dot_int8")],
            (_, DotKind::Int8) => vec![halves, wgsl!("round_int8"), wgsl!("dot_pairs")],
            _ => vec![halves, wgsl!("dot_float")],
        }
    }

    fn gemv(self, dot: DotKind, fetch: LoadWidth, lanes: u32, quads: u32, columns: u32) -> ProductKernel {
        let (parts, note) = match self.subgroups {
            true => (wgsl!("parts_traded"), ", subgroups"),
            false => (wgsl!("parts_whole"), ""),
        };
        let decoder = Decoder { format: self.format, dot, fetch };
        let (span, length) = match self.span {
            Span::OneUnit => (wgsl!("span_one"), ""),
            Span::TwoUnits => (wgsl!("span_two"), ", 64 weights each"),
            Span::SharedInput => (wgsl!("span_shared"), ", shared input"),
        };
        let files = [&[parts, wgsl!("gemv"), span, wgsl!("operands")], &self.dot_files(dot)[..]].concat();
        let constants = [
            ("BANDS", self.bands),
            ("QUADS", quads),
            ("COLUMNS", columns),
            ("COPIES", self.copies),
            ("LOADS_EARLY", self.loads_early.into()),
            ("LOOPS", if self.span == Span::SharedInput { quads } else { 1 }),
        ];
        let shared_bytes = self.shared_bytes(decoder, lanes);
        let (lanes, rows) = (self.bands * lanes, self.bands * quads * 4);
        let shader = decoder
            .shader(&files, lanes, &constants)
            .using_memory(quads * columns * lanes * self.part_bytes() + shared_bytes);
        let loads = if fetch == LoadWidth::Words { "u32" } else { "vec4" };
        let early = if self.loads_early { " early" } else { "" };
        let name = format!("{lanes} lanes × {rows} rows,{early} {loads} loads{length}{note}");
        let mut kernel = kernel(dot, &name, shader, rows, columns);
        kernel.needs.extend(self.subgroups.then_some(SUBGROUPS));
        kernel
    }

    fn tiled(self, dot: DotKind, lanes: u32, wide: u32) -> ProductKernel {
        let stage =
            if self.format.family == Family::Dense { wgsl!("stage_runs") } else { wgsl!("stage_units") };
        // Each invocation loads at least one vector of the input tile.
        let lanes = lanes.min(wide * 128);
        let fetch = if dot == DotKind::Portable { LoadWidth::Words } else { LoadWidth::Quads };
        let shader = Decoder { format: self.format, dot, fetch }.shader(
            &[stage, wgsl!("tiled"), wgsl!("operands")],
            lanes,
            &[("WIDE", wide)],
        );
        let name = format!("{lanes}×{} tile", wide * 32);
        kernel(dot, &name, shader.using_memory((lanes + wide * 32 + 3) * 64), lanes, wide * 32)
    }
}

fn kernel(dot: DotKind, name: &str, shader: Shader, rows: u32, columns: u32) -> ProductKernel {
    let (kind, arithmetic, needs) = match dot {
        DotKind::Portable => ("portable", Arithmetic::F32, vec![]),
        DotKind::Float => ("float", Arithmetic::F32, vec![]),
        DotKind::Int8 => ("int8", Arithmetic::Int8, vec![PACKED_DOT]),
    };
    ProductKernel {
        name: format!("{kind}, {name}"),
        shader,
        rows,
        columns,
        arithmetic,
        needs,
        tuned: dot != DotKind::Portable,
    }
}
