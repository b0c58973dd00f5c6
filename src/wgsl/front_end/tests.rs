use naga::{ArraySize, TypeInner};

use super::ParsedShader;
use super::source_text::{BRACKET_DEPTH, MOST_DEPTH};

const SHADER: &str = "enable f16, subgroups; requires readonly_and_readwrite_storage_textures;
diagnostic(off, chromium.unreachable_code);
/* Größe /* nested */ 幅 */ @id(7) override
  WIDTH: u32;
override HEIGHT = WIDTH / 4; // override GONE = 1;
override UNUSED: f32;
struct Pair { a: f16, @align(16) b: vec2f }
const SIDES = vec3(2, 3, 4).zyx;
@group(0) @binding(0) var<storage, read_write> pairs: array<Pair>;
@group(0) @binding(1) var<storage> spare: array<f32>;
var<workgroup> tile: array<f32, WIDTH * max(HEIGHT, 1)>;
fn first(all: ptr<storage, array<Pair>, read_write>) -> f32 { return (*all)[0].b.x; }
@compute @workgroup_size(WIDTH, HEIGHT, SIDES.z)
fn main(@builtin(subgroup_invocation_id) lane: u32) {
    @diagnostic(off, subgroup_uniformity) if subgroupElect() { tile[lane] = first(&pairs); }
}
@compute @workgroup_size(1) fn other() { _ = spare[0] * UNUSED; }
";

fn resolved(source: &str) -> Result<ParsedShader, String> {
    let parsed = ParsedShader::new(source)?.for_entry_point("main", &[("7".to_owned(), 16.0)])?;
    parsed.expression_types().map(|_| parsed)
}

#[test]
fn what_only_browsers_accept_is_read_with_its_overrides_set() {
    let parsed = resolved(SHADER).unwrap();
    let module = &parsed.module;
    assert_eq!(module.entry_points[0].workgroup_size, [16, 4, 2]);
    let globals: Vec<_> = module.global_variables.iter().map(|(_, each)| each).collect();
    assert_eq!(globals.iter().flat_map(|each| &each.name).collect::<Vec<_>>(), ["pairs", "tile"]);
    let tile = &module.types[globals[1].ty].inner;
    assert!(matches!(tile, TypeInner::Array { size: ArraySize::Constant(length), .. } if length.get() == 64));
    assert_eq!(parsed.directives()[0], "enable f16 , subgroups ;");
}

#[test]
fn lines_are_the_same_however_the_file_was_saved() {
    let clean = SHADER.to_owned();
    for source in [format!("\u{feff}{}", clean.replace('\n', "\r\n")), clean.replace('\n', "\r"), clean] {
        let parsed = resolved(&source).unwrap();
        let (_, span) = parsed.module.entry_points[0].function.body.span_iter().next().unwrap();
        assert_eq!(parsed.line_of(*span), 15);
    }
}

#[test]
fn a_shader_that_cannot_be_read_gives_the_reason() {
    let parsed = ParsedShader::new(SHADER).unwrap();
    assert_eq!(parsed.for_entry_point("main", &[]).unwrap_err(), "the override `WIDTH` has no value");
    assert!(parsed.for_entry_point("absent", &[]).unwrap_err().contains("no compute entry point `absent`"));
    assert!(ParsedShader::new("\n\nfn f() { missing(); }").unwrap_err().starts_with("line 3: "));
    assert!(ParsedShader::new(&" ".repeat(2 << 20)).unwrap_err().contains("bytes long"));
}

/// Shaders whose syntax trees grow in each way that they can, with about this many levels.
fn deep_shaders(operators: usize, brackets: usize) -> Vec<String> {
    let body =
        |text: String| format!("@compute @workgroup_size(1) fn main() {{ var a = 1; var b = true; {text} }}");
    vec![
        body(format!("a = a{};", " + a".repeat(operators))),
        body(format!("a = {}a;", "- ".repeat(operators))),
        body(format!("b = b{};", " && b".repeat(operators / 2))),
        body(format!("if b {{}}{}", " else if b {}".repeat(brackets))),
        body(format!("a = {}a{};", "(".repeat(brackets), ")".repeat(brackets))),
        body(format!("a = {}a{};", "abs(".repeat(brackets), ")".repeat(brackets))),
        body(format!("{}{}", "loop { ".repeat(brackets), "break; }".repeat(brackets))),
        body(format!("var c: {}i32{};", "array<".repeat(brackets), ", 1>".repeat(brackets))),
    ]
}

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
    for source in deep_shaders(MOST_DEPTH - 20, MOST_DEPTH / BRACKET_DEPTH - 5) {
        resolved(&source).unwrap();
    }
    for source in deep_shaders(50_000, 50_000) {
        assert!(resolved(&source).unwrap_err().contains("nested too deeply"));
    }
}

#[test]
fn declarations_that_build_on_each_other_without_end_are_refused() {
    let repeated = |count: usize, each: &str| -> String {
        let numbered =
            |index: usize| each.replace('#', &index.to_string()).replace('$', &(index + 1).to_string());
        (0..count).map(numbered).collect()
    };
    let main = |body: String| format!("const a0 = 1; @compute @workgroup_size(1) fn main() {{ {body} }}");
    for (source, reason) in [
        (repeated(5000, "alias t# = array<t$, 1>;"), "chain of over 256"),
        (repeated(5000, "fn call#() { call$(); }"), "chain of over 256"),
        (main(repeated(5000, "let a$ = array(a#);")), "chain of over 256"),
        (repeated(40, "const a$ = array(a#, a#);") + &main(String::new()), "too large"),
        (main(repeated(40, "const a$ = array(a#, a#);")), "too large"),
    ] {
        assert!(resolved(&source).unwrap_err().contains(reason), "{}", &source[..60]);
    }
    resolved(&(repeated(200, "const a$ = a# * a#;") + &main(repeated(2000, "let b# = max(a0, a0);"))))
        .unwrap();
}

#[test]
fn a_damaged_shader_never_panics() {
    let mut words: Vec<_> = SHADER.split_inclusive(|each: char| !each.is_alphanumeric()).collect();
    let intact = words.clone();
    let mut random = fastrand::Rng::with_seed(13);
    let mut read = 0;
    for _ in 0..3000 {
        words.clone_from(&intact);
        for _ in 0..random.usize(1..3) {
            let at = random.usize(..words.len());
            words[at] = if random.bool() { "" } else { intact[random.usize(..intact.len())] };
        }
        read += usize::from(resolved(&words.concat()).is_ok());
    }
    assert!((100..2900).contains(&read), "{read} were read");
}
