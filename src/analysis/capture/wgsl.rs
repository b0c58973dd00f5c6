//! The little that a capture needs to know of a shader: its entry points, and the names of its bindings.

use std::collections::BTreeMap;

/// How many names a constant may be followed through.
const MOST_ALIASES: usize = 8;

/// The module-scope declarations of a shader. Text that is not WGSL has few or none.
#[derive(Debug, Default)]
pub(crate) struct Outline {
    /// Compute entry points, with the arguments of their `workgroup_size`.
    entries: Vec<(String, Vec<String>)>,
    /// Each resource variable, with its group and binding as they are written.
    resources: Vec<(String, [String; 2])>,
    /// Each `const` and `override`, with its `@id` and its value as they are written.
    constants: BTreeMap<String, (Option<String>, String)>,
}

/// Words and single marks, without comments.
fn tokens(mut rest: &str) -> Vec<&str> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut all, mut comments) = (Vec::new(), 0);
    while let Some(first) = rest.chars().next() {
        let length = if rest.starts_with("/*") {
            comments += 1;
            2
        } else if comments > 0 && rest.starts_with("*/") {
            comments -= 1;
            2
        } else if comments > 0 || first.is_whitespace() {
            first.len_utf8()
        } else if rest.starts_with("//") {
            rest.find(['\n', '\r']).unwrap_or(rest.len())
        } else {
            let length = rest.find(|c| !in_word(c)).unwrap_or(rest.len()).max(first.len_utf8());
            all.push(&rest[..length]);
            length
        };
        rest = &rest[length..];
    }
    all
}

/// Takes tokens up to the `close` that matches an `open` already taken.
fn enclosed<'a>(tokens: &mut impl Iterator<Item = &'a str>, open: &str, close: &str) -> String {
    let mut depth = 1;
    let inside = |token: &&str| {
        depth += i32::from(*token == open) - i32::from(*token == close);
        depth > 0
    };
    tokens.take_while(inside).collect()
}

impl Outline {
    pub fn of(source: &str) -> Self {
        let mut outline = Self::default();
        let mut attributes: BTreeMap<&str, String> = BTreeMap::new();
        let mut tokens = tokens(source).into_iter().peekable();
        while let Some(token) = tokens.next() {
            if token == "@" {
                let name = tokens.next().unwrap_or_default();
                let arguments = tokens.next_if_eq(&"(").map(|_| enclosed(&mut tokens, "(", ")"));
                attributes.insert(name, arguments.unwrap_or_default().trim_end_matches(',').to_owned());
                continue;
            }
            match token {
                "fn" if attributes.contains_key("compute") => {
                    let size = attributes.remove("workgroup_size").unwrap_or_default();
                    let name = tokens.next().unwrap_or_default().to_owned();
                    outline.entries.push((name, size.split(',').map(str::to_owned).collect()));
                }
                "var" => {
                    if tokens.next_if_eq(&"<").is_some() {
                        enclosed(&mut tokens, "<", ">");
                    }
                    if let [Some(group), Some(binding)] =
                        ["group", "binding"].map(|key| attributes.remove(key))
                    {
                        let name = tokens.next().unwrap_or_default().to_owned();
                        outline.resources.push((name, [group, binding]));
                    }
                }
                "const" | "override" => {
                    let name = tokens.next().unwrap_or_default().to_owned();
                    let declared = tokens.by_ref().take_while(|token| *token != ";");
                    let value = declared.skip_while(|token| *token != "=").skip(1).collect();
                    outline.constants.insert(name, (attributes.remove("id"), value));
                }
                "{" => drop(enclosed(&mut tokens, "{", "}")),
                _ => {}
            }
            attributes.clear();
        }
        outline
    }

    /// A whole number, or a name for one. Arithmetic is not followed.
    fn number<'a>(&'a self, mut text: &'a str, overrides: &BTreeMap<String, f64>) -> Option<u32> {
        for _ in 0..MOST_ALIASES {
            let Some((id, value)) = self.constants.get(text) else { break };
            if let Some(given) = overrides.get(id.as_deref().unwrap_or(text)) {
                return Some(*given as u32);
            }
            text = value;
        }
        let digits = text.trim_end_matches(['u', 'i']);
        match digits.strip_prefix("0x") {
            Some(hex) => u32::from_str_radix(hex, 16).ok(),
            None => digits.parse().ok(),
        }
    }

    /// The entry point that a pipeline gets when it names none.
    pub fn default_entry(&self) -> Option<&str> {
        self.entries.first().map(|(name, _)| name.as_str())
    }

    pub fn workgroup_size(&self, entry: &str, overrides: &BTreeMap<String, f64>) -> Option<u64> {
        let (_, sides) = self.entries.iter().find(|(name, _)| name == entry)?;
        sides.iter().try_fold(1u64, |size, side| size.checked_mul(self.number(side, overrides)?.into()))
    }

    /// Each resource variable's name, with its group and binding.
    pub fn resources(&self) -> impl Iterator<Item = (&str, [u32; 2])> {
        let number = |text| self.number(text, &BTreeMap::new());
        (self.resources.iter()).filter_map(move |(name, [group, binding])| {
            Some((name.as_str(), [number(group)?, number(binding)?]))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AWKWARD: &str = "\u{feff}enable f16;\r\n// @group(0) @binding(9) var<uniform> gone: u32;\r
        /* a /* nested */ @compute fn gone() {} */
        struct S { @size(16) a: array<vec4<f32>, 2> }
        const SLOT = 0x2u; override wide: u32 = 8u; @id(7) override tall = ONE; const ONE = 1;
        @binding(SLOT) @group(1,) var<storage, read_write> größe: array<S>;
        @group(0) @binding(0) var image: texture_2d<f32>;
        var<workgroup> tile: array<f32, 4>;
        @fragment fn paint() -> @location(0) vec4f { const wide = 3; return vec4f(); }
        @workgroup_size(wide, tall, 2i,) @compute
        fn run(@builtin(local_invocation_index) lane: u32) { var x = 1; }
        @compute @workgroup_size(wide * 2) fn other() {}";

    #[test]
    fn declarations_are_found_past_comments_bodies_and_aliases() {
        let outline = Outline::of(AWKWARD);
        assert_eq!(outline.default_entry(), Some("run"));
        assert_eq!(outline.resources().collect::<Vec<_>>(), [("größe", [1, 2]), ("image", [0, 0])]);
        assert_eq!(outline.workgroup_size("run", &BTreeMap::new()), Some(16));
        let overrides = BTreeMap::from([("wide".to_owned(), 4.0), ("7".to_owned(), 3.0)]);
        assert_eq!(outline.workgroup_size("run", &overrides), Some(24));
        assert_eq!(outline.workgroup_size("other", &overrides), None);
    }

    #[test]
    fn seeded_damage_invents_no_name() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut text: Vec<char> = AWKWARD.chars().collect();
            for _ in 0..3 {
                let at = random.usize(..text.len());
                text.drain(at..(at + random.usize(..30)).min(text.len()));
            }
            let text: String = text.into_iter().collect();
            let outline = Outline::of(&text);
            assert!(outline.resources().all(|(name, _)| text.contains(name)));
            assert!(outline.workgroup_size("run", &BTreeMap::new()).is_none_or(|size| size <= 128));
        }
    }
}
