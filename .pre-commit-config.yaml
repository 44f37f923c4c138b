# The tools are those of `make test`, from .venv, so that both always agree.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and the import contracts
        entry: make lint
        language: system
        pass_filenames: false
        types_or: [python, pyi, jupyter, toml]
