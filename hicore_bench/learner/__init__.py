"""The one PPO learner that all reference agents share. Only this part of `hicore_bench` imports torch."""
