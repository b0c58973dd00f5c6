//! Fits shaders to the subgroup matrices that an adapter lists.

use super::built_in::{F16, SUBGROUPS};
use super::case::Shader;
use crate::base::shader_file::shader_file;
use crate::record::{Environment, MatrixConfig};

const TILES: &str = shader_file!("matrix/tiles.wgsl");
/// A workgroup has this many subgroups. Two by two of them share each tile of a matmul.
pub(crate) const PARTS: u32 = 4;
/// A subgroup's matrices of sums in a matmul, down and across. More of them need fewer loads, and more registers.
const SUMS_OF_A_PART: [[u32; 2]; 3] = [[4, 4], [4, 2], [2, 2]];

/// One kind of matrix product that the adapter offers.
#[derive(Clone, Copy)]
pub(crate) struct MatrixUnit<'a> {
    pub config: &'a MatrixConfig,
    feature: &'static str,
    /// A workgroup must be a multiple of the adapter's largest subgroup.
    subgroup_size: u32,
}

impl<'a> MatrixUnit<'a> {
    /// The largest product that the adapter offers for these types of operands and of sums.
    pub fn largest(environment: &'a Environment, operands: &str, sums: &str) -> Option<Self> {
        let (feature, [_, subgroup_size]) = environment.matrix_feature().zip(environment.subgroup_sizes)?;
        // The shaders move lines of a matrix eight values at a time, and split their work evenly.
        let is_usable = |config: &&MatrixConfig| {
            let sides = [config.m, config.n, config.k];
            (config.component_type == operands && config.result_component_type == sums)
                && sides.iter().all(|side| side.is_power_of_two() && (8..=64).contains(side))
        };
        let configs = environment.subgroup_matrix_configs.iter().filter(is_usable);
        let config = configs.max_by_key(|config| (config.m * config.n * config.k, config.m * config.n))?;
        Some(Self { config, feature, subgroup_size })
    }

    pub fn lanes(self) -> u32 {
        PARTS * self.subgroup_size
    }

    fn uses_f16(self) -> bool {
        self.config.component_type == "f16"
    }

    pub fn needs(self) -> Vec<&'static str> {
        [self.feature, SUBGROUPS].into_iter().chain(self.uses_f16().then_some(F16)).collect()
    }

    /// Assembles a shader that can use the types `Left`, `Right`, `Sums` and `Sum`, and the sides `MATRIX_M`,
    /// `MATRIX_N` and `MATRIX_K`.
    pub fn shader(self, parts: &[&str], constants: &[(&str, u32)]) -> Shader {
        let MatrixConfig { component_type: operand, result_component_type: sum, m, n, k } = self.config;
        let prelude = format!(
            "enable {}subgroups, {};
diagnostic(off, chromium.subgroup_matrix_uniformity);
alias Left = subgroup_matrix_left<{operand}, {k}, {m}>;
alias Right = subgroup_matrix_right<{operand}, {n}, {k}>;
alias Sums = subgroup_matrix_result<{sum}, {n}, {m}>;
alias Sum = {sum};",
            if self.uses_f16() { "f16, " } else { "" },
            self.feature.replace('-', "_"),
        );
        let sides = [("MATRIX_M", *m), ("MATRIX_N", *n), ("MATRIX_K", *k), ("PARTS", PARTS)];
        Shader::built_in(&[&[prelude.as_str()], parts].concat(), self.lanes(), &[&sides, constants].concat())
    }
}

/// How the right matrix of a matmul lies in workgroup memory.
#[derive(Clone, Copy)]
pub(crate) enum RightOrder {
    ByRow,
    ByColumn,
}

/// The part of a matmul that one workgroup computes, with f16 operands and f32 sums.
#[derive(Clone, Copy)]
pub(crate) struct MatrixTile<'a> {
    pub unit: MatrixUnit<'a>,
    pub rows: u32,
    pub columns: u32,
    /// The steps along the depth that are loaded at a time, which give each invocation 32 values of the right matrix.
    stage: u32,
}

impl<'a> MatrixTile<'a> {
    /// The two largest tiles that suit the adapter's matrices and subgroups.
    pub fn offered(environment: &'a Environment) -> Vec<Self> {
        let Some(unit) = MatrixUnit::largest(environment, "f16", "f32") else { return Vec::new() };
        let MatrixConfig { m, n, k, .. } = *unit.config;
        let tiles = SUMS_OF_A_PART.into_iter().map(|[tall, wide]| {
            let (rows, columns) = (2 * tall * m, 2 * wide * n);
            Self { unit, rows, columns, stage: 32 * unit.lanes() / columns }
        });
        let splits_evenly = |tile: &Self| {
            tile.stage >= k.max(32) && 4 * tile.rows >= tile.columns && m * tile.columns / 2 >= unit.lanes()
        };
        let fits = |tile: &Self| tile.memory() <= environment.limits.max_compute_workgroup_storage_size;
        tiles.filter(splits_evenly).filter(fits).take(2).collect()
    }

    /// What a variant with this tile is called, after its arithmetic.
    pub fn name(self) -> String {
        format!("f32 sums, {}×{} tile", self.rows, self.columns)
    }

    /// The number of workgroups for a result of these rows and columns.
    pub fn count(self, rows: u32, columns: u32) -> u64 {
        u64::from(rows.div_ceil(self.rows)) * u64::from(columns.div_ceil(self.columns))
    }

    /// The vectors in a panel, which must hold a part's rows, its columns in either order, and a strip of its sums.
    fn panel(self) -> u32 {
        let (part_rows, part_columns) = (self.rows / 2, self.columns / 2);
        let by_line = part_rows.max(part_columns) * (self.stage / 8 + 1);
        by_line.max(self.stage * (part_columns / 8 + 1)).max(self.unit.config.m * (part_columns / 4 + 2))
    }

    /// The bytes of workgroup memory, with 64 for a format's table of levels.
    fn memory(self) -> u32 {
        PARTS * self.panel() * 16 + 64
    }

    /// Assembles `tiles.wgsl` with the files that feed it. `depth` is cut into `slices`.
    pub fn shader(
        self,
        feeder: &[&str],
        constants: &[(&str, u32)],
        order: RightOrder,
        depth: u32,
        slices: u32,
    ) -> Shader {
        let MatrixConfig { m, n, k, .. } = *self.unit.config;
        let (part_rows, part_columns, stage) = (self.rows / 2, self.columns / 2, self.stage);
        let own = [
            ("TALL", part_rows / m),
            ("WIDE", part_columns / n),
            ("STAGE", stage),
            ("STEPS", stage / k),
            ("LEFT_LOADS", 4 * self.rows / self.columns),
            ("SLICES", slices),
            ("RAGGED", (!depth.is_multiple_of(stage * slices)).into()),
        ];
        let layout = match order {
            RightOrder::ByRow => "row_major",
            RightOrder::ByColumn => "col_major",
        };
        let tiles = TILES.replace("RIGHT_ORDER", layout);
        let constants = [&own[..], &[("PANEL", self.panel())], constants].concat();
        self.unit.shader(&[&[tiles.as_str()], feeder].concat(), &constants).using_memory(self.memory())
    }
}
