//! A file that is read in slices, so that only the needed parts of a large one are fetched.

use std::io;

use crate::base::error::{Error, Result};
use crate::base::units::MIB;

/// Most headers end within a few slices of this size.
pub(crate) const SLICE_BYTES: u64 = MIB;

/// A file that is read in slices. Bytes in memory and a [`std::fs::File`] are both one.
///
/// ```
/// /// A file of this many zeros.
/// struct Zeros(u64);
///
/// impl ridgepoint::ByteSource for Zeros {
///     fn size(&self) -> Option<u64> {
///         Some(self.0)
///     }
///
///     async fn read(&self, offset: u64, length: u64) -> std::io::Result<Vec<u8>> {
///         Ok(vec![0; self.0.saturating_sub(offset).min(length) as usize])
///     }
/// }
/// ```
pub trait ByteSource {
    /// The size of the whole file, or `None` where that is not known.
    fn size(&self) -> Option<u64>;

    /// Up to `length` bytes from `offset`, and none only at the file's end. A header may arrive in shorter
    /// pieces, as it does from a server, but a tensor's rows must come whole.
    fn read(&self, offset: u64, length: u64) -> impl Future<Output = io::Result<Vec<u8>>>;
}

impl ByteSource for [u8] {
    fn size(&self) -> Option<u64> {
        Some(self.len() as u64)
    }

    async fn read(&self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let [start, end] =
            [offset, offset.saturating_add(length)].map(|at| at.min(self.len() as u64) as usize);
        Ok(self[start..end].to_vec())
    }
}

impl ByteSource for Vec<u8> {
    fn size(&self) -> Option<u64> {
        self.as_slice().size()
    }

    async fn read(&self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        self.as_slice().read(offset, length).await
    }
}

impl ByteSource for std::fs::File {
    fn size(&self) -> Option<u64> {
        self.metadata().ok().map(|metadata| metadata.len())
    }

    async fn read(&self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        use io::{Read, Seek};
        let (mut file, mut bytes) = (self, Vec::new());
        file.seek(io::SeekFrom::Start(offset))?;
        file.take(length).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// The folder that a model's file is in. A [`std::path::Path`] is one.
///
/// ```
/// /// Files in memory, by their paths.
/// struct Unpacked(std::collections::HashMap<String, Vec<u8>>);
///
/// impl ridgepoint::ModelFolder for Unpacked {
///     type File = Vec<u8>;
///
///     async fn open(&self, path: &str) -> std::io::Result<Vec<u8>> {
///         self.0.get(path).cloned().ok_or(std::io::ErrorKind::NotFound.into())
///     }
/// }
/// ```
pub trait ModelFolder {
    /// The type of its files.
    type File: ByteSource;

    /// Opens the file at a relative path. The path stays within the folder, unless it is `../config.json`. Once
    /// a file is opened, no earlier one is read again.
    fn open(&self, path: &str) -> impl Future<Output = io::Result<Self::File>>;
}

impl ModelFolder for std::path::Path {
    type File = std::fs::File;

    async fn open(&self, path: &str) -> io::Result<Self::File> {
        std::fs::File::open(self.join(path))
    }
}

/// Whether a path that a file names leads to somewhere inside that file's own folder.
pub(crate) fn is_within_folder(path: &str) -> bool {
    !path.contains([':', '\0']) && path.split(['/', '\\']).all(|part| !matches!(part, "" | ".."))
}

/// A slice of a file, or the reason why the file cannot be read.
pub(crate) async fn read_slice(
    file: &(impl ByteSource + ?Sized),
    offset: u64,
    length: u64,
) -> Result<Vec<u8>> {
    file.read(offset, length).await.map_err(|error| Error::bad_file(error.to_string()))
}
