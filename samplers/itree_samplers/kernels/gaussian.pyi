KAPPA: float
PSI: float
LONGEST: int

def addresses() -> tuple[int, int]: ...
