const WORD = /[\p{L}\p{M}\p{N}_]+/gu;
const fold = (text) => text.toLowerCase().normalize();
const wordsOf = (text) => fold(text).match(WORD) ?? [];

// Punctuation is dropped, unless `isKnown` says that the piece is a word as it was typed.
function terms(query, isKnown = () => false) {
  return fold(query).split(/\s+/).filter(Boolean).flatMap((piece) => (isKnown(piece) ? [piece] : wordsOf(piece.replace(/['’]s\b/, ""))));
}

function searchBox(id, name, resets, onEnter) {
  byId(id).oninput = () => go({ [name]: byId(id).value, ...resets }, { typing: name });
  byId(id).onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault(); // or the same key would press whatever takes the focus
    onEnter();
  };
}

// Setting the value would move the caret.
function showQuery(id, name) {
  if (byId(id).value !== asked(name)) byId(id).value = asked(name);
}
