//! The error that a file's weight formats bring, which ranks the files of one model.

use crate::base::stats::ratio;
use crate::record::model::{ModelFacts, Role, TensorGroup, total};

/// Each format's RMS error as a share of the RMS of the weights. They were measured on the weights of
/// SmolLM2-135M-Instruct, with the encoders of ggml and of ONNX Runtime, by `tests/fixtures/gguf/errors.py`.
///
/// Models are trained in BF16, so the float formats lose nothing. Ternary and one-bit formats are left out: they
/// are exact for a model that was trained for them and ruin any other, and a header does not tell which it is.
pub(super) const FORMAT_ERRORS: &[(&str, f64)] = &[
    ("F64", 0.0),
    ("F32", 0.0),
    ("F16", 0.0),
    ("BF16", 0.0),
    ("Q8_0", 0.0055),
    ("Q6_K", 0.018),
    ("Q5_K", 0.0369),
    ("Q5_1", 0.0389),
    ("Q5_0", 0.044),
    ("Q4_K", 0.073),
    ("IQ4_NL", 0.0777),
    ("IQ4_XS", 0.0783),
    ("Q4_1", 0.0797),
    ("Q4_0", 0.0882),
    ("NVFP4", 0.0949),
    ("MXFP4", 0.1175),
    ("Q3_K", 0.1543),
    ("IQ3_S", 0.167),
    ("IQ3_XXS", 0.2183),
    ("IQ2_S", 0.2703),
    ("Q2_K", 0.3031),
    ("IQ2_XS", 0.3036),
    ("IQ2_XXS", 0.3485),
    ("IQ1_M", 0.456),
    ("IQ1_S", 0.4921),
    ("NF4", 0.0937),
    ("MatMulNBits", 0.0882),
    ("MatMulNBits_ZP", 0.0827),
    ("MatMulNBits_4x16", 0.0773),
    ("MatMulNBits_4x16_ZP", 0.0704),
    ("MatMulNBits_4x64", 0.0984),
    ("MatMulNBits_4x64_ZP", 0.0938),
    ("MatMulNBits_4x128", 0.1092),
    ("MatMulNBits_4x128_ZP", 0.1045),
    ("MatMulNBits_8x32", 0.0055),
    ("MatMulNBits_8x32_ZP", 0.0048),
    ("MatMulNBits_8x128", 0.0068),
    ("MatMulNBits_8x128_ZP", 0.0061),
    // These have one scale for a whole matrix, which is the coarsest way in which they are used.
    ("F8_E4M3", 0.0265),
    ("U8", 0.0287),
    ("I8", 0.0327),
    ("F8_E5M2", 0.0527),
];

/// An importance matrix moves the error to the weights that matter least. In three formats of SmolLM2-135M, it
/// left 24%, 65% and 67% of the divergence from the F16 model's predictions. This is their geometric mean.
const CALIBRATED_SQUARED_ERROR: f64 = 0.47;
/// Tables of indexes and masks are in formats with no error figure, and are under this share of a model.
const NEGLIGIBLE_SHARE: f64 = 0.005;

impl ModelFacts {
    fn used_matrices(&self) -> impl Iterator<Item = &TensorGroup> {
        let holds_weights = |group: &TensorGroup| group.multiplies || group.role == Role::Embedding;
        self.tensors.iter().filter(move |group| group.passes > 0 && holds_weights(group))
    }

    /// The formats of its matrices whose error is not known.
    pub fn unknown_formats(&self) -> Vec<&str> {
        let unknown = || self.used_matrices().filter(|group| error_of(group).is_none());
        let [part, whole] = [total(unknown().map(TensorGroup::total_weights)), self.matrix_weights()];
        let mut names: Vec<_> = unknown().map(|group| group.format.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        if ratio(part as f64, whole as f64) > NEGLIGIBLE_SHARE { names } else { Vec::new() }
    }

    fn matrix_weights(&self) -> u64 {
        total(self.used_matrices().map(TensorGroup::total_weights))
    }

    /// The RMS of its formats' errors. Every matrix in the layers counts the same, whatever its size, because each
    /// product adds its own error to what passes through it. The tables count by their share of the weights.
    pub fn weight_error(&self) -> Option<f64> {
        let products = |group: &TensorGroup| match group.role {
            // A layer's experts are one product, whether they are stacked in one tensor or kept apart.
            Role::Experts if group.dims.len() == 2 => f64::from(group.count) / f64::from(self.experts.max(1)),
            _ => f64::from(group.count),
        };
        let all_products = self.used_matrices().filter(|group| is_core(group)).map(products).sum();
        let per_product = ratio(self.core_weights() as f64, all_products);
        let counted = |group: &TensorGroup| {
            if is_core(group) { products(group) * per_product } else { group.total_weights() as f64 }
        };
        let squared = |group: &TensorGroup| Some(error_of(group)?.powi(2) * counted(group));
        let mean = ratio(self.used_matrices().filter_map(squared).sum(), self.matrix_weights() as f64);
        let share = if self.calibrated { CALIBRATED_SQUARED_ERROR } else { 1.0 };
        self.unknown_formats().is_empty().then(|| (mean * share).abs().sqrt())
    }

    /// The weights in the matrices between its token table and its output. Files of one model agree on this,
    /// although some store the token table twice, and some hold a vision tower.
    pub fn core_weights(&self) -> u64 {
        total(self.used_matrices().filter(|group| is_core(group)).map(TensorGroup::total_weights))
    }
}

fn is_core(group: &TensorGroup) -> bool {
    !matches!(group.role, Role::Embedding | Role::Output)
}

fn error_of(group: &TensorGroup) -> Option<f64> {
    FORMAT_ERRORS.iter().find(|(name, _)| *name == group.format).map(|&(_, error)| error)
}
