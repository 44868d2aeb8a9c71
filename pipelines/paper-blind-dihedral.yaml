# paper-blind, with its decoder fine-tuned on torsion angles, as far as that helps on held-out frames.
name: paper-blind-dihedral
extends: paper-blind
steps:
  tuning:
    uses: dihedral-tuning
    needs: {frames: frames, latents: pool, decoder: decoder}
  sample:
    needs: {decoder: tuning}
  score:
    needs: {decoder: tuning}
  report:
    needs: {tuning: tuning}
