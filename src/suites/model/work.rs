//! The work of one token: its matrix products, its attention and its small kernels.

use crate::base::stats::ratio;
use crate::formats::codecs::{Family, Format};
use crate::record::model::{CacheLayers, ModelFacts, ModelKind, ModelRun, Role, TensorGroup, product, total};

/// Engines read a prompt in batches of this size, and it is the prompt length that `llama-bench` times.
pub(super) const PROMPT_TOKENS: u32 = 512;
/// A layer has seven kernels with no tensor: two rotations, two cache writes, an activation and two residual
/// sums.
const SMALL_KERNELS_PER_LAYER: f64 = 7.0;

/// All of a model's matrix products that have one format and shape.
#[derive(Clone, Debug)]
pub(crate) struct Matrix<'a> {
    pub group: &'a TensorGroup,
    /// The format that is timed. If the tensor's own has no kernel, this is the nearest in size that has one.
    pub timed_as: &'static Format,
    /// The dimensions are `[M, N, K]`: output rows, activation columns and input length.
    pub dimensions: [u64; 3],
    /// How many of these products run for one token, or for one prompt.
    pub count: f64,
}

impl Matrix<'_> {
    pub fn has_kernel(&self) -> bool {
        self.timed_as.name == self.group.format
    }

    pub fn bits_per_weight(&self) -> f64 {
        bits_per_weight(self.group)
    }

    /// Returns the weight bytes that all these products read together.
    pub fn bytes(&self) -> f64 {
        let [m, _, k] = self.dimensions;
        m as f64 * k as f64 * self.bits_per_weight() / 8.0 * self.count
    }

    pub fn flops(&self) -> f64 {
        2.0 * self.dimensions.iter().map(|&side| side as f64).product::<f64>() * self.count
    }
}

fn bits_per_weight(group: &TensorGroup) -> f64 {
    ratio(group.total_bytes() as f64 * 8.0, group.total_weights() as f64)
}

fn timed_format(group: &TensorGroup) -> Option<&'static Format> {
    let usable =
        || Format::all().filter(|format| group.row_length().is_multiple_of(format.block_weights.into()));
    let distance = |format: &Format| (format.bits_per_weight() / bits_per_weight(group).max(1.0)).ln().abs();
    usable().find(|format| format.name == group.format).or_else(|| {
        usable()
            .filter(|format| matches!(format.family, Family::Dense | Family::Affine))
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
    })
}

/// One layer's attention for one token, as it is timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AttentionShape {
    pub heads: u32,
    pub kv_heads: u32,
    /// The lengths of a key and of a value are both multiples of 8.
    pub key_length: u32,
    pub value_length: u32,
    pub positions: u32,
}

impl AttentionShape {
    pub fn of(layers: &CacheLayers, context: u32) -> Self {
        // A latent vector is timed as half keys and half values, which reads the same bytes.
        let lengths = match layers.value_length {
            0 => [layers.key_length / 2; 2],
            value_length => [layers.key_length, value_length],
        };
        let [key_length, value_length] = lengths.map(|length| length.clamp(1, 1 << 16).next_multiple_of(8));
        let (heads, kv_heads) = (layers.heads.max(1), layers.kv_heads.max(1));
        Self { heads, kv_heads, key_length, value_length, positions: layers.positions(context).max(1) }
    }

    /// Returns the start of the measurement's id. The id ends with the number of positions that were timed.
    pub fn id_prefix(&self) -> String {
        let Self { heads, kv_heads, key_length, value_length, .. } = self;
        format!("model/attention/{heads}x{kv_heads}x{key_length}x{value_length}/")
    }

    fn values_per_head(&self) -> f64 {
        f64::from(self.positions) * f64::from(self.key_length + self.value_length)
    }

    /// Returns the start of the id of a prompt's attention, which ends with the number of tokens.
    pub fn prefill_id_prefix(&self) -> String {
        self.id_prefix().replace("/attention/", "/prefill-attention/")
    }

    /// Returns the number of values in the keys and the values together.
    pub fn values(&self) -> u64 {
        u64::from(self.kv_heads) * u64::from(self.positions) * u64::from(self.key_length + self.value_length)
    }

    /// Returns the arithmetic of a prompt with a token for each position. A token attends to itself and those before it.
    pub fn prefill_flops(&self) -> f64 {
        self.flops() * (f64::from(self.positions) + 1.0) / 2.0
    }

    pub fn flops(&self) -> f64 {
        2.0 * f64::from(self.heads) * self.values_per_head()
    }
}

impl ModelRun {
    pub fn prompt_tokens(&self) -> u32 {
        PROMPT_TOKENS.min(self.context).max(1)
    }
}

impl ModelFacts {
    /// Returns the share of the experts that a token uses, as a numerator and a denominator. If the header
    /// does not say, a token is taken to use them all.
    pub fn routing(&self) -> (u64, u64) {
        match (self.experts_used.into(), self.experts.into()) {
            (used, all) if (1..=all).contains(&used) => (used, all),
            _ => (1, 1),
        }
    }

    /// Returns how many of a group's bytes one token reads.
    pub fn bytes_read(&self, group: &TensorGroup) -> u64 {
        let (part, whole) = match group.role {
            Role::Embedding if !group.multiplies => (1, group.rows().max(1)),
            Role::Experts => self.routing(),
            _ => (1, 1),
        };
        let once = (u128::from(group.total_bytes()) * u128::from(part) / u128::from(whole)) as u64;
        product(&[once, group.passes.into()])
    }

    pub fn bytes_per_token(&self) -> u64 {
        total(self.tensors.iter().map(|group| self.bytes_read(group)))
    }

    /// How often a token passes through the layers.
    pub fn loops(&self) -> u32 {
        self.tensors.iter().map(|group| group.passes).fold(1, u32::max)
    }

    /// Whether its work is counted in tokens of text. No speed is given for any other model.
    pub fn reads_tokens(&self) -> bool {
        matches!(self.kind, ModelKind::Language | ModelKind::Embedding)
    }

    /// Lists the products that take `tokens` tokens through the model together.
    pub fn matrices<'a>(&'a self, tokens: u32) -> Vec<Matrix<'a>> {
        let (used, all) = self.routing();
        let tokens = u64::from(tokens);
        let matrix = |group: &'a TensorGroup| {
            let TensorGroup { role, dims, count, passes, .. } = group;
            let (mut rows, mut columns) = (group.rows(), tokens);
            let mut count = f64::from(*count) * f64::from(*passes);
            match role {
                // Only the last token of a prompt needs scores.
                Role::Output | Role::Embedding => columns = 1,
                // Tokens are assumed to spread evenly over the experts, and experts stacked in one tensor to
                // share a dispatch.
                Role::Experts => {
                    let active = all.min(tokens * used);
                    columns = (tokens * used).div_ceil(active.max(1));
                    match dims.get(2) {
                        Some(&stacked) if stacked == all => rows = rows / all * active,
                        _ => count *= active as f64 / all as f64,
                    }
                }
                _ => {}
            }
            let dimensions = [rows, columns, group.row_length()];
            let timed_as = timed_format(group).filter(|_| !dimensions.contains(&0))?;
            Some(Matrix { group, timed_as, dimensions, count })
        };
        let used = |group: &&TensorGroup| group.multiplies && group.passes > 0 && self.reads_tokens();
        self.tensors.iter().filter(used).filter_map(matrix).collect()
    }

    /// Counts a token's dispatches other than products and attention. There is one for each norm, bias or
    /// lookup, and a fixed number for each layer.
    pub fn small_kernels(&self) -> f64 {
        let vectors = self.tensors.iter().filter(|group| !group.multiplies);
        let uses = vectors.map(|group| product(&[group.count.into(), group.passes.into()]));
        total(uses) as f64 + SMALL_KERNELS_PER_LAYER * f64::from(self.layers) * f64::from(self.loops())
    }
}
