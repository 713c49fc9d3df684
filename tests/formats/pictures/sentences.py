"""CoNLL-U for the tests of pictures."""

HOSTILE = [
    "</script><img src=x onerror=document.title='hacked'>",
    "<!--<script>",
    "\"'><svg onload=document.title='hacked'>",
    "&lt;b&gt;",
    "$trees${script}\\u003c",
    "__proto__",
]


def sentence(heads, forms=None, labels=None, misc=None, comments=()):
    lines = [f"# {comment}" for comment in comments]
    for i, head in enumerate(heads):
        form = forms[i] if forms else f"w{i + 1}"
        label = labels[i] if labels else "dep" if head else "root"
        fields = [i + 1, form, "_", "X", "_", "_", head, label, "_", misc[i] if misc else "_"]
        lines.append("\t".join(map(str, fields)))
    return "\n".join(lines) + "\n\n"


def random_heads(rng, length):
    """A tree, most likely with crossing arcs."""
    order = rng.sample(range(1, length + 1), length)
    heads = {word: rng.choice(order[:i]) if i else 0 for i, word in enumerate(order)}
    return [heads[word] for word in range(1, length + 1)]


def sure(*probabilities):
    return [f"HeadProb={probability}|LabelProb=1" for probability in probabilities]
