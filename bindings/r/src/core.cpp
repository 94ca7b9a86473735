// R compiles only what lies in this folder.
#include "fenchel.cpp"
