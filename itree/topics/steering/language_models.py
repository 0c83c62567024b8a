"""A language model that answers prompts: a local one, or one at an address that the user gives."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from itree.errors import InputError, import_extra

KEY_VARIABLE = "ITREE_API_KEY"
Ask = Callable[[str], str]
_NAME_TOKENS, _PROMPT_TOKENS = 12, 450
_SECONDS, _RETRIES = 120, 3


def language_model(name: str, address: str | None) -> Ask:
    if "://" in name:
        raise InputError(f"{name}: an address; give it as --address, and the name of its model as --model")
    return _local(name) if address is None else _served(name, address)


def _local(name: str) -> Ask:
    library = import_extra("transformers", "names", "a local language model")
    library.utils.logging.disable_progress_bar()
    library.utils.logging.set_verbosity_error()
    try:
        is_seq2seq = library.AutoConfig.from_pretrained(name, trust_remote_code=False).is_encoder_decoder
        kind = library.AutoModelForSeq2SeqLM if is_seq2seq else library.AutoModelForCausalLM
        model = kind.from_pretrained(name, trust_remote_code=False, dtype="float32")
        tokenizer = library.AutoTokenizer.from_pretrained(name, trust_remote_code=False, truncation_side="left")
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot load {name!r} ({str(error).splitlines()[0]}); --model takes a transformers model's name or "
            "folder, or with --address a server's model"
        ) from None

    def ask(prompt: str) -> str:
        if tokenizer.chat_template:
            chat = [{"role": "user", "content": prompt}]
            given = tokenizer.apply_chat_template(
                chat, add_generation_prompt=True, return_dict=True, return_tensors="pt", enable_thinking=False
            )
        else:
            given = tokenizer(prompt, return_tensors="pt", truncation=True, max_length=_PROMPT_TOKENS)
        # A causal model would count its prompt as said already, and so could not spell the topic's words.
        ngram = 2 if is_seq2seq else 0
        (tokens,) = model.generate(**given, max_new_tokens=_NAME_TOKENS, do_sample=False, no_repeat_ngram_size=ngram)
        return tokenizer.decode(
            tokens if is_seq2seq else tokens[given["input_ids"].shape[1] :], skip_special_tokens=True
        )

    return ask


@contextmanager
def _without_openai_variables() -> Iterator[None]:
    """The client would send the account and the headers that they hold to any server."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _served(name: str, address: str) -> Ask:
    if not address.startswith(("http://", "https://")):
        raise InputError(f"--address is {address!r}; give one such as http://localhost:11434/v1")
    openai = import_extra("openai", "names", "--address")
    key = os.environ.get(KEY_VARIABLE) or "none"
    try:
        host = urlsplit(address).hostname
        with _without_openai_variables():
            client = openai.OpenAI(base_url=address, api_key=key, timeout=_SECONDS, max_retries=_RETRIES)
    except Exception as error:  # the HTTP library's own kind
        raise InputError(f"--address is not well formed ({error}); correct it") from None

    def ask(prompt: str) -> str:
        try:
            reply = client.chat.completions.create(model=name, messages=[{"role": "user", "content": prompt}])
            return "".join(choice.message.content or "" for choice in reply.choices[:1])
        except openai.APIStatusError as error:
            remedies = {401: f"set {KEY_VARIABLE} to its key", 404: "check --address and --model", 429: "try later"}
            remedy = remedies.get(error.status_code, "check the server and --model")
            said = " ".join(error.message.replace(key, "…").split())[:200]
            raise InputError(f"{host} refused with {error.status_code} ({said}); {remedy}") from None
        except openai.APIConnectionError:
            raise InputError(f"{host} does not answer; check --address, and that its server runs") from None
        except (AttributeError, TypeError, ValueError):
            raise InputError(f"{host} gave no chat completion; check --address, which often ends in /v1") from None

    return ask
