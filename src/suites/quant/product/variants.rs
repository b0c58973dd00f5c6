//! Chooses the kernel variants to try for a product, and assembles each one's shader from WGSL files.

use crate::engine::built_in::{PACKED_DOT, SUBGROUPS};
use crate::engine::case::Shader;
use crate::formats::codecs::{Family, Format};
use crate::record::{Arithmetic, Environment, Limits};

macro_rules! wgsl {
    ($name:literal) => {
        include_str!(concat!("../../../../shaders/quant/product/", $name, ".wgsl"))
    };
}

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

/// One variant's shader, with the rows and columns of output that each of its workgroups computes.
pub(crate) struct Recipe {
    pub name: String,
    pub shader: Shader,
    pub rows: u32,
    pub columns: u32,
    pub arithmetic: Arithmetic,
    pub needs: Vec<&'static str>,
    pub tuned: bool,
}

/// The arithmetic that multiplies weights by inputs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dot {
    /// This uses f32, and no WGSL feature or bit trick that a device might handle badly.
    Portable,
    Float,
    Int8,
}

/// Whether weights are loaded as `u32` or as `vec4u`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fetch {
    Words,
    Quads,
}

/// Lists the variants to try. The portable one is first, and then come those most likely to be fastest.
pub(crate) fn recipes(
    format: &'static Format,
    [rows, columns, depth]: [u32; 3],
    environment: &Environment,
) -> Vec<Recipe> {
    let kit = Kit { format, depth, subgroups: environment.has(SUBGROUPS) };
    let mut recipes = Vec::new();
    let tiled = columns >= TILED_FROM && depth.is_multiple_of(16);
    if tiled {
        let wide = if columns > 32 { 2 } else { 1 };
        let tiles = [
            (Dot::Portable, 64, 1),
            (Dot::Float, 128, wide),
            (Dot::Float, 64, wide),
            (Dot::Float, 256, wide),
        ];
        recipes.extend(tiles.map(|(dot, lanes, wide)| kit.tiled(dot, lanes, wide)));
    }
    if !tiled || columns <= TILED_ONLY_PAST {
        recipes
            .extend(kit.gemv_candidates(rows, columns, &environment.limits).into_iter().skip(tiled.into()));
    }
    let mut names = Vec::new();
    recipes.retain(|recipe| {
        !names.contains(&recipe.name) && {
            names.push(recipe.name.clone());
            true
        }
    });
    recipes
}

#[derive(Clone, Copy)]
struct Kit {
    format: &'static Format,
    depth: u32,
    subgroups: bool,
}

impl Kit {
    fn gemv_candidates(self, rows: u32, columns: u32, limits: &Limits) -> Vec<Recipe> {
        let units = self.depth / self.unit();
        // Finds the smallest multiple of 32 lanes that covers a row in as few passes as `most` lanes would
        // take.
        let lanes = |most: u32| units.div_ceil(units.div_ceil(most)).next_multiple_of(32);
        let wide = lanes(limits.lanes().min(MOST_LANES));
        let narrow = lanes((wide / 2).next_multiple_of(32));
        let gemv = |kit: Self, dot, fetch, lanes: u32, quads: u32| {
            // An invocation's slice of the input takes 34 registers for each column in f32, and 12 in int8.
            let columns = columns.min(if dot == Dot::Int8 { 4 } else { 2 });
            let room = if dot == Dot::Portable { Limits::default() } else { limits.clone() }
                .max_compute_workgroup_storage_size;
            let slots = ((room - 64) / (lanes * kit.part_bytes())).min(lanes / 8);
            kit.gemv(dot, fetch, lanes, quads.min(slots / columns).max(1), columns.min(slots))
        };

        let plain = Self { subgroups: false, ..self };
        let mut recipes = vec![gemv(plain, Dot::Portable, Fetch::Words, lanes(128), 2)];
        let shapes = match self.format.family {
            Family::Dense if self.unit() == 1 => vec![],
            Family::Dense => vec![(plain, Fetch::Quads, lanes(256), 1), (self, Fetch::Quads, lanes(128), 2)],
            _ => {
                let (many, few) = if rows < FEW_ROWS { (2, 1) } else { (4, 2) };
                // Where blocks are not aligned, shifting wide loads into place can cost more than it saves.
                let other = if self.align() < 16 { Fetch::Words } else { Fetch::Quads };
                if u64::from(rows) * u64::from(columns) * u64::from(self.depth) < SMALL_PRODUCT {
                    vec![
                        (plain, other, wide, few),
                        (plain, other, wide, many),
                        (self, other, wide, few),
                        (self, Fetch::Quads, wide, few),
                    ]
                } else {
                    vec![
                        (self, other, wide, many),
                        (self, Fetch::Quads, wide, many),
                        (self, other, narrow, few),
                        (plain, other, wide, few),
                    ]
                }
            }
        };
        for (kit, fetch, lanes, quads) in shapes {
            if self.format.family == Family::Affine {
                recipes.push(gemv(kit, Dot::Int8, fetch, lanes, quads));
            }
            recipes.push(gemv(kit, Dot::Float, fetch, lanes, quads));
        }
        recipes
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

    fn block_bytes(self) -> u32 {
        self.format.block_bytes - self.format.trailing_bytes
    }

    /// Returns the bytes of workgroup memory that an invocation uses for each four rows.
    fn part_bytes(self) -> u32 {
        if self.subgroups { 4 } else { 16 }
    }

    fn align(self) -> u32 {
        1 << self.block_bytes().trailing_zeros().min(4)
    }

    /// Assembles a shader from the files in `own`, followed by those that read and decode the format.
    fn shader(self, dot: Dot, fetch: Fetch, own: &[&str], lanes: u32, constants: &[(&str, u32)]) -> Shader {
        let fetch = if fetch == Fetch::Words { wgsl!("fetch_words") } else { wgsl!("fetch_quads") };
        let halves = if dot == Dot::Portable { wgsl!("halves_in_order") } else { wgsl!("halves_staggered") };
        let multiply = if dot == Dot::Int8 { wgsl!("dot_int8") } else { wgsl!("dot_float") };
        let units = |codes| vec![wgsl!("unit"), halves, codes, multiply];
        let decode = match (self.format.family, dot) {
            (Family::Dense, _) if self.unit() == 1 => vec![wgsl!("dot_scalars")],
            (Family::Dense, _) => vec![wgsl!("dot_runs")],
            (Family::Table, _) | (Family::Float4, Dot::Portable) => units(wgsl!("codes_table")),
            (Family::Float4, _) => units(wgsl!("codes_e2m1")),
            (Family::Affine, Dot::Float) => units(wgsl!("codes_halves")),
            (Family::Affine, _) => units(wgsl!("codes_convert")),
        };
        let parts = [own, &[wgsl!("operands"), fetch, self.format.wgsl], &decode].concat();
        let layout = [("BLOCK_BYTES", self.block_bytes()), ("ALIGN", self.align())];
        Shader::built_in(&parts, lanes, &[&layout, constants].concat())
    }

    fn gemv(self, dot: Dot, fetch: Fetch, lanes: u32, quads: u32, columns: u32) -> Recipe {
        let (parts, note) = match self.subgroups {
            true => (wgsl!("parts_traded"), ", subgroups"),
            false => (wgsl!("parts_whole"), ""),
        };
        let shader = self
            .shader(dot, fetch, &[parts, wgsl!("gemv")], lanes, &[("QUADS", quads), ("COLUMNS", columns)])
            .using_memory(quads * columns * lanes * self.part_bytes() + 64);
        let loads = if fetch == Fetch::Words { "u32" } else { "vec4" };
        let name = format!("{lanes} lanes × {} rows, {loads} loads{note}", quads * 4);
        let mut recipe = recipe(dot, &name, shader, quads * 4, columns);
        recipe.needs.extend(self.subgroups.then_some(SUBGROUPS));
        recipe
    }

    fn tiled(self, dot: Dot, lanes: u32, wide: u32) -> Recipe {
        let stage =
            if self.format.family == Family::Dense { wgsl!("stage_runs") } else { wgsl!("stage_units") };
        // Each invocation loads at least one vector of the input tile.
        let lanes = lanes.min(wide * 128);
        let fetch = if dot == Dot::Portable { Fetch::Words } else { Fetch::Quads };
        let shader = self.shader(dot, fetch, &[stage, wgsl!("tiled")], lanes, &[("WIDE", wide)]);
        let name = format!("{lanes}×{} tile", wide * 32);
        recipe(dot, &name, shader.using_memory((lanes + wide * 32 + 3) * 64), lanes, wide * 32)
    }
}

fn recipe(dot: Dot, name: &str, shader: Shader, rows: u32, columns: u32) -> Recipe {
    let (kind, arithmetic, needs) = match dot {
        Dot::Portable => ("portable", Arithmetic::F32, vec![]),
        Dot::Float => ("float", Arithmetic::F32, vec![]),
        Dot::Int8 => ("int8", Arithmetic::Int8, vec![PACKED_DOT]),
    };
    Recipe {
        name: format!("{kind}, {name}"),
        shader,
        rows,
        columns,
        arithmetic,
        needs,
        tuned: dot != Dot::Portable,
    }
}
