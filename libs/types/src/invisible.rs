//! Finds the characters in untrusted text that a reader would not see, or would read in the wrong order.

use icu_properties::props::{BidiClass, DefaultIgnorableCodePoint, GeneralCategory, GeneralCategoryGroup};
use icu_properties::{CodePointMapData, CodePointSetData};

/// No script needs more on one letter, and a pile of them can hold a message.
const MARKS_ON_A_LETTER: usize = 2;

/// A stretch of text that is shown in one way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TextRun {
    /// Text that can be shown as it is.
    Plain(String),
    /// Words or one number that a browser turns round. It would turn their neighbours too, unless they are isolated.
    RightToLeft(String),
    /// A control, or something that is invisible, piles up or changes the direction of text.
    Invisible(char),
}

/// All of `text`, in order.
pub fn text_runs(text: &str) -> Vec<TextRun> {
    let mut runs = Vec::new();
    let mut room_for_marks = 0;
    let mut in_words = false;
    for character in text.chars() {
        let category = CodePointMapData::<GeneralCategory>::new().get(character);
        let is_mark = matches!(category, GeneralCategory::NonspacingMark | GeneralCategory::EnclosingMark);
        let is_invisible = is_blank(character, category) || (is_mark && room_for_marks == 0);
        room_for_marks = match (is_invisible, is_mark) {
            (false, true) => room_for_marks - 1,
            (false, false) if character.is_alphabetic() => MARKS_ON_A_LETTER,
            _ => 0,
        };
        let direction = CodePointMapData::<BidiClass>::new().get(character);
        let is_word = matches!(direction, BidiClass::RightToLeft | BidiClass::ArabicLetter);
        let is_digit = direction == BidiClass::ArabicNumber;
        let joins_words = is_word || is_mark || character == ' ';
        if is_invisible {
            runs.push(TextRun::Invisible(character));
            continue;
        }
        match runs.last_mut() {
            Some(TextRun::RightToLeft(run)) if (in_words && joins_words) || (!in_words && is_digit) => {
                run.push(character)
            }
            _ if is_word || is_digit => {
                in_words = is_word;
                runs.push(TextRun::RightToLeft(character.into()));
            }
            Some(TextRun::Plain(run)) => run.push(character),
            _ => runs.push(TextRun::Plain(character.into())),
        }
    }
    runs
}

fn is_blank(character: char, category: GeneralCategory) -> bool {
    let is_space_or_control = GeneralCategoryGroup::Other.union(GeneralCategoryGroup::Separator).contains(category);
    (is_space_or_control && character != ' ')
        || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(character)
        || matches!(character, '\u{2800}' | '\u{fffc}')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(text: &str) -> String {
        let mark = |run| match run {
            TextRun::Plain(run) => run,
            TextRun::RightToLeft(run) => format!("<{run}>"),
            TextRun::Invisible(character) => format!("[{:x}]", u32::from(character)),
        };
        text_runs(text).into_iter().map(mark).collect()
    }

    #[test]
    fn ordinary_writing_is_left_alone() {
        for text in ["नमस्ते हिंदी", "ที่นี่ น้ำ", "Vie\u{323}\u{302}t", "\"it's\" \\ 5 € 日本"]
        {
            assert_eq!(marked(text), text);
        }
    }

    #[test]
    fn what_is_blank_or_piled_up_is_marked() {
        assert_eq!(marked("a\u{202e}\u{3164}\u{fffc}b\u{fe0f}\u{a0}\n"), "a[202e][3164][fffc]b[fe0f][a0][a]");
        assert_eq!(marked("a\u{64e}\u{64e}\u{64e}\u{64e}"), "a\u{64e}\u{64e}[64e][64e]");
        assert_eq!(marked("0\u{336}"), "0[336]");
    }

    #[test]
    fn numbers_stay_outside_of_words_that_run_right_to_left() {
        assert_eq!(marked("\u{5d0} \u{5d1} 100 200 \u{5d2}"), "<\u{5d0} \u{5d1} >100 200 <\u{5d2}>");
        assert_eq!(marked("\u{661}\u{660} \u{662}"), "<\u{661}\u{660}> <\u{662}>");
    }
}
