from .answers import exit_probability as exit_probability
from .answers import exit_time_distribution as exit_time_distribution
from .answers import exit_time_moment as exit_time_moment
from .answers import law_at_time as law_at_time
from .moving_window import checked_moving_window as checked_moving_window
from .moving_window import depends_on_time as depends_on_time
