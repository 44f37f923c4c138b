from . import online as online
from . import plots as plots
from .core.errors import InputError as InputError
from .finder.finder import Finder as Finder
from .jets.arrays import JetDefinition as JetDefinition
from .recipes.model import Recipe as Recipe
from .results.efficiency import efficiencies as efficiencies
from .results.explanation import explain as explain
from .variables import register_variable as register_variable
from .variables import substructure as substructure

__version__: str
