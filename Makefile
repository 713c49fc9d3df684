# Each target sets up the environment that it needs. Override a variable as in
# `make bench TREEBANKS=/my/treebanks ARGS="--rows en_ewt/base"`.

PYTHON ?= python3
VENV ?= .venv
# A folder for each treebank, as `make data` writes them.
TREEBANKS ?= data/treebanks
# UDPipe's and spaCy's models, en_ewt.udpipe and en_ewt_spacy/.
PEERS ?= data/peers
# Plain text: English for word vectors, as `make text` writes it; open-english/ for `make model`;
# and open-world/ for `make models`.
CORPORA ?= data/corpora
# WordNet 3.0's database, as Debian's wordnet-base installs it.
WORDNET ?= /usr/share/wordnet
# Short hard inputs with their right results; benchmarks/everyday.py gives the layout.
CASES ?= data/english/cases.tsv
# Many languages' treebanks; benchmarks/languages.py gives the layout.
WORLD ?= $(TREEBANKS)/world
# The codes of the languages that `make models` builds; by default, all.
LANGUAGES ?=
# Finished benchmark runs are kept here, and skipped when a target runs again.
WORK ?= build/bench
THREADS ?= 1
FUZZ_SECONDS ?= 3600

NMST = $(VENV)/bin/nmst
DEV = $(VENV)-dev/bin/python
BENCH = $(VENV)-bench/bin/python
BENCH_OPTIONS = --treebanks "$(TREEBANKS)" --work "$(WORK)" --threads $(THREADS) $(ARGS)
INSTALL = -m pip install --quiet --disable-pip-version-check --no-compile --editable
# Bytecode is written on first import: sooner than by pip, if Python may keep it.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-arm lint fuzz data text model models detector bench clean
.PHONY: $(addprefix bench-,speed model-speed documents search check text everyday annotation scale embeddings encoders teaching languages built-in detection enhanced mixed-languages lock libovicky zhang)

demo: $(VENV)/ready
	echo "We can't go to Dr. Smith's. It's late!" | $(NMST) parse --from text | $(NMST) show
	mkdir -p build/demo
	$(NMST) train data/demo/train.conllu --dev data/demo/dev.conllu --size small -o build/demo/demo.nmst
	$(NMST) parse data/demo/test.conllu -m build/demo/demo.nmst --retag -o build/demo/parsed.conllu
	$(NMST) eval data/demo/test.conllu build/demo/parsed.conllu

test: $(VENV)-dev/ready
	$(DEV) -m pytest -q -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(VENV)-dev/ready
	$(DEV) -m ruff check .
	$(DEV) -m ruff format --check .
	$(DEV) -m mypy
	DENO_NO_UPDATE_CHECK=1 $(DEV) -m deno lint --quiet
	DENO_NO_UPDATE_CHECK=1 $(DEV) -m deno fmt --quiet --check

test-arm: $(VENV)/ready
	benchmarks/arm.sh $(VENV)/bin/python build/arm

fuzz: $(VENV)-dev/ready
	$(DEV) -m tests.fuzz.campaign --seconds $(FUZZ_SECONDS) $(ARGS)

data: $(VENV)/ready
	$(VENV)/bin/python data/download.py "$(TREEBANKS)" $(if $(SOURCE),--source "$(SOURCE)")

text: $(VENV)/ready
	$(VENV)/bin/python data/gather_text.py "$(CORPORA)"

model: $(VENV)-hub/ready
	$(VENV)-hub/bin/python -m recipes.english --corpora "$(CORPORA)" --wordnet "$(WORDNET)" $(BENCH_OPTIONS)

models: $(VENV)-models/ready
	$(VENV)-models/bin/python -m recipes.languages $(LANGUAGES) --world "$(WORLD)" \
	    --texts "$(CORPORA)/open-world" --threads $(THREADS) $(ARGS)

detector: $(VENV)/ready
	$(VENV)/bin/python -m recipes.detector --corpora "$(CORPORA)" --world "$(WORLD)"

bench: $(VENV)-bench/ready
	$(BENCH) -m benchmarks.accuracy --peers "$(PEERS)" $(BENCH_OPTIONS)

bench-speed: $(VENV)-bench/ready
	$(BENCH) -m benchmarks.speed --corpora "$(CORPORA)" --peers "$(PEERS)" $(BENCH_OPTIONS)

bench-model-speed bench-documents: bench-%: $(VENV)-bench/ready
	$(BENCH) -m benchmarks.$(subst -,_,$*) --peers "$(PEERS)" $(BENCH_OPTIONS)

bench-text bench-search bench-check bench-annotation bench-scale bench-teaching: bench-%: $(VENV)-bench/ready
	$(BENCH) -m benchmarks.$* $(BENCH_OPTIONS)

bench-everyday: $(VENV)-bench/ready
	$(BENCH) -m benchmarks.everyday --cases "$(CASES)" $(BENCH_OPTIONS)

bench-languages: $(VENV)-hub/ready
	$(VENV)-hub/bin/python -m benchmarks.languages --world "$(WORLD)" $(BENCH_OPTIONS)

bench-built-in bench-detection bench-enhanced: bench-%: $(VENV)-bench/ready
	$(BENCH) -m benchmarks.$(subst -,_,$*) --world "$(WORLD)" $(BENCH_OPTIONS)

bench-mixed-languages: $(VENV)-bench/ready
	$(BENCH) -m benchmarks.mixed_languages --world "$(CORPORA)/open-world" $(ARGS)

# TEXT is a file of plain English text, of 2 MB or more.
bench-lock: $(VENV)-bench/ready
	$(BENCH) -m benchmarks.lock "$(TEXT)"

.PHONY: bench-serve bench-edit
bench-serve bench-edit: bench-%: $(VENV)-serve/ready
	$(VENV)-serve/bin/python -m benchmarks.$* $(BENCH_OPTIONS)

bench-encoders: $(VENV)-bench-torch/ready
	$(VENV)-bench-torch/bin/python -m benchmarks.encoders $(BENCH_OPTIONS)

bench-embeddings bench-libovicky bench-zhang: bench-%: $(VENV)-bench/ready
	$(BENCH) -m benchmarks.$* --corpora "$(CORPORA)" $(BENCH_OPTIONS)

# Keeps what took long to get: treebanks and benchmark runs.
clean:
	rm -rf $(VENV) $(VENV)-* build/demo build/fuzz build/lib dist *.egg-info
	rm -rf .hypothesis .mypy_cache .pytest_cache .ruff_cache
	find nmst tests benchmarks recipes data -name __pycache__ -prune -exec rm -rf {} +

$(VENV)/ready: setup.cfg
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(INSTALL) .
	touch $@

# One environment for each extra: the peers bring SciPy, which the tests must run without.
$(VENV)-%/ready: setup.cfg
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(INSTALL) ".[$*]"
	touch $@
