//! Weight formats: their block layouts, encoders and decoders, and the error they bring.
//!
//! A format is one file here, one WGSL file in `shaders/quant/formats/` and one entry in the table below.

pub(crate) mod accuracy;
#[cfg(test)]
pub(crate) mod fixture;
mod format;
pub(crate) mod synthetic;

// These modules hold what the formats share.
mod bit_plane;
mod grid;
mod half_scale;
mod offset_fit;
mod scale_fit;

// These are declared outside the table, because rustfmt does not follow a `mod` that a macro writes.
mod bfloat16;
mod float16;
mod float32;
mod iq4_nl;
mod iq4_xs;
mod matmul_nbits;
mod matmul_nbits_zp;
mod mxfp4;
mod nf4;
mod q2_k;
mod q3_k;
mod q4_0;
mod q4_1;
mod q4_k;
mod q5_0;
mod q5_1;
mod q5_k;
mod q6_k;
mod q8_0;

#[cfg(test)]
mod tests;

pub(crate) use format::{Family, Format};

macro_rules! formats {
    ($($kernel:ident => $module:ident, $summary:literal;)*) => {
        /// The product of a vector and a matrix stored in one weight format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[non_exhaustive]
        pub enum QuantKernel {
            $(#[doc = $summary] $kernel,)*
        }

        static FORMATS: &[Format] = &[$($module::FORMAT),*];

        const _: () = {
            $(assert!(matches!($module::FORMAT.kernel, QuantKernel::$kernel));)*
        };
    };
}

formats! {
    F32Gemv => float32, "F32: IEEE single precision.";
    F16Gemv => float16, "F16: IEEE half precision.";
    Bf16Gemv => bfloat16, "BF16: the upper 16 bits of single precision.";
    Q8Gemv => q8_0, "Q8_0: 32 weights in 34 bytes.";
    Q4Gemv => q4_0, "Q4_0: 32 weights in 18 bytes.";
    Q41Gemv => q4_1, "Q4_1: 32 weights in 20 bytes.";
    Q5Gemv => q5_0, "Q5_0: 32 weights in 22 bytes.";
    Q51Gemv => q5_1, "Q5_1: 32 weights in 24 bytes.";
    Q2kGemv => q2_k, "Q2_K: 256 weights in 84 bytes.";
    Q3kGemv => q3_k, "Q3_K: 256 weights in 110 bytes.";
    Q4kGemv => q4_k, "Q4_K: 256 weights in 144 bytes.";
    Q5kGemv => q5_k, "Q5_K: 256 weights in 176 bytes.";
    Q6kGemv => q6_k, "Q6_K: 256 weights in 210 bytes.";
    Iq4NlGemv => iq4_nl, "IQ4_NL: 32 weights in 18 bytes, on unevenly spaced levels.";
    Iq4XsGemv => iq4_xs, "IQ4_XS: 256 weights in 136 bytes, on unevenly spaced levels.";
    Mxfp4Gemv => mxfp4, "MXFP4: 32 four-bit floats and a shared exponent in 17 bytes.";
    Nf4Gemv => nf4, "NF4: 64 weights in 32 bytes, and one f32 scale.";
    MatMulNBitsGemv => matmul_nbits, "ONNX Runtime's MatMulNBits: 32 weights in 16 bytes, and one f32 scale.";
    MatMulNBitsZpGemv => matmul_nbits_zp, "The same with a four-bit zero point for each 32 weights.";
}
