//! Three jobs in WebAssembly SIMD on one thread. They stand for what a page would do if it did not use the
//! GPU.

use std::arch::wasm32::{f32x4, f32x4_add, f32x4_mul, f32x4_splat, v128};

use crate::record::{Check, CheckStatus, ids};

/// Each job runs at one size that fits a core's caches and one that does not. A matmul's size is its side.
const SIZES: [[usize; 2]; 3] = [[1 << 14, 1 << 21], [1 << 15, 3 << 21], [64, 256]];
/// One output in this many is checked. It is a prime, so that every SIMD lane and every column is covered.
const CHECK_STRIDE: usize = 61;

#[derive(Clone, Copy)]
enum CpuOperation {
    Add,
    Sum,
    Matmul,
}

#[derive(Clone, Copy)]
pub(crate) struct CpuJob {
    operation: CpuOperation,
    size: usize,
}

/// A job whose input and output have been allocated.
pub(crate) struct LoadedCpuJob {
    job: CpuJob,
    input: Vec<v128>,
    output: Vec<v128>,
}

/// Returns the input at `index`. Inputs are whole numbers below 8, so their sums are exact in any order.
fn value(index: usize) -> u32 {
    (index as u32).wrapping_mul(2_654_435_761) >> 29
}

impl CpuJob {
    pub fn all() -> impl Iterator<Item = Self> {
        let operations = [CpuOperation::Add, CpuOperation::Sum, CpuOperation::Matmul];
        (0..6).map(move |index| Self { operation: operations[index / 2], size: SIZES[index / 2][index % 2] })
    }

    pub fn id(self) -> String {
        format!("{}/{}", ids::CPU_JOBS[self.operation as usize], self.size)
    }

    /// Returns the job's operations, the floats that it reads, and the floats that it writes.
    pub fn cost(self) -> (usize, usize, usize) {
        let size = self.size;
        match self.operation {
            CpuOperation::Add => (size, 2 * size, size),
            CpuOperation::Sum => (size, size, 16),
            CpuOperation::Matmul => (2 * size.pow(3), 2 * size * size, size * size),
        }
    }

    pub fn load(self) -> LoadedCpuJob {
        let (_, reads, writes) = self.cost();
        let float = |index| value(index) as f32;
        let vector =
            |at: usize| f32x4(float(4 * at), float(4 * at + 1), float(4 * at + 2), float(4 * at + 3));
        LoadedCpuJob {
            job: self,
            input: (0..reads / 4).map(vector).collect(),
            output: vec![f32x4_splat(f32::NAN); writes / 4],
        }
    }

    fn reference(self, at: usize) -> u32 {
        let size = self.size;
        match self.operation {
            CpuOperation::Add => value(at) + value(size + at),
            CpuOperation::Sum => (0..size / 16).map(|row| value(row * 16 + at)).sum(),
            CpuOperation::Matmul => {
                (0..size).map(|k| value(at / size * size + k) * value((size + k) * size + at % size)).sum()
            }
        }
    }
}

impl LoadedCpuJob {
    pub fn run(&mut self) {
        let (input, output) = (std::hint::black_box(&self.input), &mut self.output);
        let (left, right) = input.split_at(input.len() / 2);
        match self.job.operation {
            CpuOperation::Add => add(left, right, output),
            CpuOperation::Sum => output.copy_from_slice(&sum(input)),
            CpuOperation::Matmul => matmul(bytemuck::cast_slice(left), right, output, self.job.size),
        }
    }

    pub fn check(&self) -> Check {
        let output: &[f32] = bytemuck::cast_slice(&self.output);
        let stride = if output.len() > CHECK_STRIDE { CHECK_STRIDE } else { 1 };
        let places = (0..output.len()).step_by(stride);
        let compared = places.len() as u64;
        let wrong = places.filter(|&at| output[at] != self.job.reference(at) as f32).count() as u64;
        let status = if wrong == 0 { CheckStatus::Passed } else { CheckStatus::Failed };
        Check { status, compared, wrong, ..Check::default() }
    }
}

// A WebAssembly engine switches to a hot function's optimised code only at its next call, so none of these
// functions may be inlined.

#[inline(never)]
#[target_feature(enable = "simd128")]
fn add(left: &[v128], right: &[v128], output: &mut [v128]) {
    let (left, right) = (&left[..output.len()], &right[..output.len()]);
    for at in 0..output.len() {
        output[at] = f32x4_add(left[at], right[at]);
    }
}

/// Returns sixteen partial sums, computed in four chains that do not wait for each other.
#[inline(never)]
#[target_feature(enable = "simd128")]
fn sum(mut input: &[v128]) -> [v128; 4] {
    let [mut a, mut b, mut c, mut d] = [f32x4_splat(0.0); 4];
    while let [w, x, y, z, rest @ ..] = input {
        (a, b, c, d) = (f32x4_add(a, *w), f32x4_add(b, *x), f32x4_add(c, *y), f32x4_add(d, *z));
        input = rest;
    }
    [a, b, c, d]
}

/// Adds four rows of `right` at a time into a row of the output. It reads in order, so its rate holds at other sizes.
#[inline(never)]
#[target_feature(enable = "simd128")]
fn matmul(left: &[f32], right: &[v128], output: &mut [v128], side: usize) {
    let width = side / 4;
    output.fill(f32x4_splat(0.0));
    for at in (0..side * side).step_by(4) {
        let sums = &mut output[at / side * width..][..width];
        let term =
            |step: usize| (f32x4_splat(left[at + step]), &right[(at % side + step) * width..][..width]);
        let ((a, w), (b, x), (c, y), (d, z)) = (term(0), term(1), term(2), term(3));
        let (w, x, y, z) = (&w[..width], &x[..width], &y[..width], &z[..width]);
        for j in 0..width {
            let first = f32x4_add(f32x4_mul(a, w[j]), f32x4_mul(b, x[j]));
            let second = f32x4_add(f32x4_mul(c, y[j]), f32x4_mul(d, z[j]));
            sums[j] = f32x4_add(sums[j], f32x4_add(first, second));
        }
    }
}
