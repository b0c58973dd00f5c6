//! Files that JavaScript reads in slices for us.

use std::io;

use wasm_bindgen::prelude::*;

use super::{Thrown, to_js};
use crate::api::{ByteSource, ModelFolder, TensorEntry, TensorRows};

#[wasm_bindgen(typescript_custom_section)]
const SLICED_FILE: &str = "export interface SlicedFile { readonly size: number | undefined; read(offset: number, length: number): Promise<Uint8Array> }";

#[wasm_bindgen(typescript_custom_section)]
const FILE_FOLDER: &str = "export interface FileFolder { open(path: string): Promise<SlicedFile> }";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "SlicedFile")]
    pub type SlicedFile;

    #[wasm_bindgen(method, getter, js_name = size)]
    fn known_size(this: &SlicedFile) -> Option<f64>;

    #[wasm_bindgen(method, catch, js_name = read)]
    async fn slice(this: &SlicedFile, offset: f64, length: f64) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(typescript_type = "FileFolder")]
    pub type FileFolder;

    #[wasm_bindgen(method, catch, js_name = open)]
    async fn open_file(this: &FileFolder, path: &str) -> Result<JsValue, JsValue>;
}

fn io_error(thrown: JsValue) -> io::Error {
    io::Error::other(String::from(thrown.unchecked_into::<js_sys::Error>().message()))
}

impl ModelFolder for FileFolder {
    type File = SlicedFile;

    async fn open(&self, path: &str) -> io::Result<SlicedFile> {
        self.open_file(path).await.map(JsCast::unchecked_into).map_err(io_error)
    }
}

impl ByteSource for SlicedFile {
    fn size(&self) -> Option<u64> {
        self.known_size().map(|size| size as u64)
    }

    async fn read(&self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let bytes = self.slice(offset as f64, length as f64).await.map_err(io_error)?;
        Ok(bytes.unchecked_into::<js_sys::Uint8Array>().to_vec())
    }
}

/// Whole rows of one tensor.
#[wasm_bindgen(getter_with_clone)]
pub struct TensorSample {
    pub name: String,
    pub rows: f64,
    #[wasm_bindgen(js_name = rowLength)]
    pub row_length: f64,
    pub format: String,
    pub gguf: bool,
    pub values: Vec<f32>,
}

#[wasm_bindgen(js_name = readTensor)]
pub async fn read_tensor(file: SlicedFile, name: Option<String>) -> Result<TensorSample, Thrown> {
    let TensorRows { name, rows, row_length, format, gguf, values } =
        TensorRows::read(&file, name.as_deref()).await?;
    Ok(TensorSample { name, rows: rows as f64, row_length: row_length as f64, format, gguf, values })
}

#[wasm_bindgen(js_name = listTensors)]
pub async fn list_tensors(file: SlicedFile) -> Result<JsValue, Thrown> {
    Ok(to_js(&TensorEntry::list(&file).await?))
}
