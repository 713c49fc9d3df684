"""Texts in a few languages, and tiny models that claim to be for French and German."""

from nmst.bundles.record import write_with_record

TEXTS = {
    "en": "The ferry left at six, and nobody saw it go. By noon the island was gone.",
    "fr": "Le bateau est parti à six heures, sans que personne ne le voie. Vers midi, l'île avait "
    "disparu derrière une brume épaisse, et les marins préparaient déjà leur repas du soir.",
    "de": "Die Fähre legte um sechs Uhr ab, ohne dass jemand sie gesehen hätte. Gegen Mittag war "
    "von der Insel nichts mehr zu erkennen, und die Matrosen kochten bereits ihr Abendessen.",
    # No model that is built in may be for this one.
    "hy": "Լաստանավը մեկնեց ժամը վեցին, և ոչ ոք դա չնկատեց։ Կեսօրին կղզին անհետացավ մառախուղի մեջ։",
}


def install_languages(home, tiny_model):
    """The paths of the two models, which `home` then holds."""
    (home / "models").mkdir(parents=True)
    paths = {code: home / "models" / f"{code}.nmst" for code in ("fr", "de")}
    for seed, (code, path) in enumerate(paths.items()):
        write_with_record(tiny_model("joint", **{"seed": 1} if seed else {}), path, {"lang": code})
    return paths
