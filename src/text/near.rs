//! Finding what a caller probably meant, for suggestions.

/// Only so many characters are compared, so that long texts stay cheap.
const COMPARED_CHARS: usize = 80;
const MOST_COMPARED: usize = 20_000;

fn normalized(text: &str) -> String {
    text.trim().chars().take(COMPARED_CHARS).flat_map(char::to_lowercase).collect()
}

/// The `most` candidates whose text is nearest to `wanted`, best first.
pub fn nearest<T, S: AsRef<str>>(
    wanted: &str,
    candidates: impl IntoIterator<Item = (T, S)>,
    most: usize,
) -> Vec<T> {
    let wanted = normalized(wanted);
    let score = |(item, text): (T, S)| {
        let text = normalized(text.as_ref());
        let within = !text.is_empty() && (text.contains(&wanted) || wanted.contains(&text));
        (strsim::jaro_winkler(&wanted, &text) + if within { 0.3 } else { 0.0 }, item)
    };
    let mut scored: Vec<(f64, T)> = candidates.into_iter().take(MOST_COMPARED).map(score).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(most).map(|(_, item)| item).collect()
}

/// The `most` of `names` that are nearest to `wanted`.
pub fn names<'a>(
    wanted: &str,
    names: impl IntoIterator<Item = &'a str>,
    most: usize,
) -> Vec<&'a str> {
    nearest(wanted, names.into_iter().map(|name| (name, name)), most)
}

/// The three passages of `text` that are most like `wanted`. Each has as many lines as `wanted`.
pub fn passages<'a>(wanted: &str, text: &'a str) -> Vec<&'a str> {
    let wanted = wanted.trim();
    let first = wanted.lines().next().unwrap_or_default();
    let lines = super::lines(text, 0..text.len()).filter(|(_, line)| !line.trim().is_empty());
    let passage = |start: usize| {
        let last = super::lines(text, start..text.len()).take(wanted.lines().count()).last();
        text[start..last.map_or(start, |(span, _)| span.end)].trim_end_matches('\n')
    };
    let starts = nearest(first, lines.map(|(span, line)| (span.start, line)), 3);
    starts.into_iter().map(passage).collect()
}
