from . import online as online
from . import plots as plots
from .efficiency import efficiencies as efficiencies
from .errors import InputError as InputError
from .explanation import explain as explain
from .finder import Finder as Finder
from .jets import JetDefinition as JetDefinition
from .recipe import Recipe as Recipe
from .variables import register_variable as register_variable
from .variables import substructure as substructure

__version__: str
