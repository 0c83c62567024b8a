"""All that is particular to topic runs of earlier formats. It is used when one is opened or resumed."""
